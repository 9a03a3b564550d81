"""Councils that use the record: stopping early, and standing without a person."""

import pandas as pd
import pytest
from forecasts_of import routes_of
from pipeline import Team
from simulated import as_csv, yes_no_log

from kobo.oversight.queue import waiting_items

SKILLS = {"pm": 0.95, "critic": 0.92, "builder": 0.85, "finance": 0.75, "research": 0.7}


def learn(office, log, kind="calls"):
    team = Team(office.folder.root, settings=office.settings)
    team.take(kind, as_csv(log) if isinstance(log, pd.DataFrame) else log)
    routes_of(team.build(), **team.compute("autonomy_scores"))


def member(name, answer, confidence=0.9):
    def function(brief):
        return answer, confidence

    function.__name__ = name
    return function


def in_review(office):
    with office.ledger.read() as reader:
        return [item.id for item in waiting_items(reader)]


def test_a_frugal_council_stops_early_when_it_is_easy_and_asks_everyone_when_it_is_split(office):
    def council(question, **options):
        return office.workspace.council(question, ["yes", "no"], members=list(SKILLS), **options)

    unlearned = council("Is it new?", frugal=True)
    assert not unlearned.not_asked and "until 40 shared questions" in str(unlearned)
    learn(office, yes_no_log(SKILLS))
    full, before = council("Is it easy?"), len(office.server.requests)
    easy = council("Is it simple?", frugal=True)
    assert len(office.server.requests) - before == easy.model_calls < full.model_calls / 2
    assert (easy.answer, set(easy.weights), len(easy.not_asked)) == ("yes", {"pm", "critic"}, 3)
    assert {call["agent"] for call in office.stored("call") if call["question"] == easy.question} == {
        "pm",
        "critic",
    }

    office.server.script = lambda asked: (
        {"answer": "no"} if "look for what is wrong" in asked.system else None
    )
    members = [f"--member={name}" for name in SKILLS]
    report = office.run("council", "Is it hard?", "--option=yes", "--option=no", "--frugal", *members).stdout
    assert "disagreed, so everyone was asked" in report and f"{full.model_calls} model calls" in report


def test_a_frugal_council_asks_the_next_member_in_place_of_one_that_fails(office):
    learn(office, yes_no_log(SKILLS))
    members = [member(name, "nonsense" if name == "pm" else "yes") for name in SKILLS]
    minutes = office.workspace.council("Is it easy?", members=members, frugal=True)
    assert minutes.answer == "yes" and {"critic", "builder"} <= set(minutes.weights)


def test_a_certified_answer_stands_within_the_rules_of_autonomy(office):
    learn(office, yes_no_log(dict.fromkeys(SKILLS, 0.85)))
    agreed = [member(name, "Yes") for name in SKILLS]
    minutes = office.workspace.council("Will it rain?", ["Yes", "No"], members=agreed)
    assert minutes.is_certified and minutes.is_answered and minutes.probability > 0.95
    assert not any(seat.is_certified for seat in minutes.seats) and "stands without a person" in str(minutes)
    assert in_review(office) == []

    risky = office.workspace.council("Should we delete the archive?", members=agreed)
    assert risky.is_certified and not risky.is_answered and "irreversible" in risky.reason
    office.configure("autonomy.min_confidence = 1")
    assert not office.workspace.council("Will it hail?", members=agreed).is_answered
    office.configure("autonomy.min_confidence = 0.85")
    overrides = [f"q2024-01-{day:02},{name},overridden,2024-02-01" for day in range(1, 11) for name in SKILLS]
    learn(office, "\n".join(["question,agent,verdict,reviewed_at", *overrides]), "reviews")
    assert "overridden its backers" in office.workspace.council("Will it snow?", members=agreed).reason
    assert len(in_review(office)) == 3


@pytest.mark.parametrize("method", ["adaptive", "simple"])
def test_a_council_follows_the_agent_that_tries_the_hard_questions(office, real_data, method):
    office.configure(f'credibility.method = "{method}"')
    learn(office, real_data / "faults" / "fails_on_hard.csv")
    members = [member("quitter", "A", 0.8), member("steady", "B", 0.8)]
    minutes = office.workspace.council("Which?", [*"ABCD"], members=members)
    assert minutes.answer == "B" == next(iter(minutes.totals))
    assert minutes.weights["steady"] > minutes.weights["quitter"]


def test_one_members_certificate_does_not_let_a_doubtful_decision_stand(office):
    learn(office, yes_no_log({"ace": 0.985, "b": 0.93, "c": 0.93, "d": 0.93}, 600))
    members = [member("ace", "yes"), member("b", "yes"), member("c", "no"), member("d", "no")]
    minutes = office.workspace.council("Will it rain?", members=members)
    assert any(seat.is_certified for seat in minutes.seats)
    assert (minutes.probability or 0) <= 0.85 and not minutes.is_answered
