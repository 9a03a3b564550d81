import json
import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pytest
from forecasts_of import forecasts_of
from model_server import Raw
from pipeline import Team
from simulated import as_csv, yes_no_log

from kobo import KoboError
from kobo.agents.personas.loading import load_personas
from kobo.scoring.conformity import Turn, count_votes

FIVE = ["pm", "builder", "finance", "critic", "research"]
COMMAND = [
    "council",
    "Which database?",
    "--option",
    "A",
    "--option",
    "B",
    *(f"--member={name}" for name in FIVE),
]
CLAIM = {"text": "B was the faster database.", "evidence": "E1", "quote": "database B was faster"}


def is_critic(asked):
    return "look for what is wrong" in asked.system


def test_a_decision_is_locked_with_its_calls_and_a_rerun_pays_nothing(office):
    office.server.script = lambda asked: (
        {"answer": "B", "explanation": "Locks."} if is_critic(asked) else None
    )
    report = office.run(*COMMAND).stdout
    assert "Decision: A" in report and "critic backs B. Locks." in report and "Uncertified" in report
    (decision,) = office.stored("decision")
    assert (decision["action"], decision["weights"]) == ("A", dict.fromkeys(FIVE, 0.2))
    assert Counter(call["answer"] for call in office.stored("call")) == {"A": 4, "B": 1}
    assert office.run(*COMMAND).stdout == report and len(office.server.requests) == 11
    reviews = [asked.given["other_views"] for asked in office.server.requests if "other_views" in asked.given]
    assert not any(name in json.dumps(reviews) for name in FIVE)
    assert len({tuple(view["answer"] for view in views.values()) for views in reviews}) > 2
    assert office.workspace.search("database decision")[0].layer == "decision"


def test_the_summary_gives_a_point_once_however_many_members_make_it(office):
    office.know(bench="In our test, database B was faster.")

    def member(name, why):
        def position(brief):
            return {"answer": "B", "explanation": why, "claims": [CLAIM]}

        position.__name__ = name
        return position

    members = [member("one", "It is quick."), member("two", "It is quick."), member("three", "It is cheap.")]
    assert office.workspace.council("Which database?", ["A", "B"], members=members).summary == (
        "3 of 3 members back 'B'. It is quick. B was the faster database. [E1] It is cheap."
    )


def test_a_correct_minority_with_evidence_wins(office):
    office.know(bench="In our test, database B was faster.")
    office.server.script = lambda asked: (
        {"answer": "B", "claims": [CLAIM]} if is_critic(asked) or "steelman" in asked.fields else None
    )
    minutes = office.workspace.council("Which database?", ["A", "B"], members=FIVE)
    assert (minutes.answer, minutes.flags) == ("B", [])
    assert list(office.workspace.council("Which database?").totals) == ["B", "A"]
    assert Counter(call["answer"] for call in office.stored("call")) == {"A": 4, "B": 1}


@pytest.mark.parametrize("claims", [[], [CLAIM | {"evidence": "E7"}]])
def test_conformity_gains_nothing(office, claims):
    office.know(bench="In our test, database B was faster.")
    office.server.script = lambda asked: (
        {"answer": "B", "claims": claims} if is_critic(asked) or "steelman" in asked.fields else None
    )
    minutes = office.workspace.council("Which database?", ["A", "B"], members=FIVE)
    assert minutes.answer == "A" and minutes.totals["B"] <= 0
    assert sum(seat.has_conformed for seat in minutes.seats) == 4


def test_the_count():
    count = count_votes(
        "AB",
        {"x": 2, "y": 1, "z": 1},
        {"x": "A", "y": "B", "z": "B"},
        {"y": [Turn(1, "A", False)], "z": [Turn(1, "A", True)]},
    )
    assert (count.totals, count.consensus) == ({"A": 2.75, "B": 1}, 1.75 / 4)


def test_a_refused_key_records_no_decision_and_a_rerun_recovers(office):
    office.server.script = lambda _: Raw(status=401)
    assert "check ANTHROPIC_API_KEY" in office.run(*COMMAND, status=2).stdout
    assert office.stored("decision") == office.stored("call") == []
    office.server.script = lambda _: (
        Raw(status=429, headers={"Retry-After": "0"}) if next(turns) == 3 else None
    )
    turns = iter(range(99))
    office.run(*COMMAND)
    assert ["answer" in call for call in office.stored("call")] == [True] * 5


def test_a_killed_council_resumes_without_repeating_a_finished_call(office):
    reviewing, killed = threading.Event(), threading.Event()
    office.server.script = lambda asked: (
        "steelman" in asked.fields and (reviewing.set() or killed.wait(60)) and None
    )
    with subprocess.Popen([sys.executable, "-m", "kobo.cli", *COMMAND], stderr=subprocess.DEVNULL) as process:
        assert reviewing.wait(120)
        assert "Another process" in office.run(*COMMAND, status=2).stderr
        process.kill()
    killed.set()
    office.run(*COMMAND)
    assert sum(asked.is_position for asked in office.server.requests) == len(office.stored("call")) == 5
    office.run("verify")


def test_an_open_question_gets_its_options_from_a_first_round(office):
    office.server.script = lambda _: {"options": ["Oslo", "Lima"]}
    minutes = office.workspace.council("Where is the offsite?")
    assert minutes.options == office.stored("question")[0]["options"] == ["Oslo", "Lima"]


def test_with_no_model_it_says_how_to_set_one(office, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY" in office.run("council", "Should we ship?", status=2).stderr


def sharp(brief):
    return "no", 0.9


def dull(brief):
    return {"answer": "yes", "confidence": 0.9}


def broken(brief):
    raise RuntimeError("no data")


def test_a_split_goes_to_a_person_until_the_record_settles_it(office):
    minutes = office.workspace.council("Will it rain?", members=[sharp, dull, broken])
    assert (minutes.status, office.stored("decision")) == ("needs_person", [])
    assert "broken: failed. It raised RuntimeError" in str(minutes)
    assert office.workspace.council("Will it hail?", members=[sharp, broken]).status == "no_quorum"
    office.configure("council.min_consensus = 0.999")
    team = Team(office.folder.root, settings=office.settings)
    team.take("calls", as_csv(yes_no_log({"sharp": 0.97, "dull": 0.55})))
    forecasts_of(team.build())
    minutes = office.workspace.council("Will it snow?", members=[sharp, dull])
    assert minutes.answer == "no" and minutes.weights["sharp"] > 0.8
    assert "sharp's clearly better record" in minutes.flags[0]


def test_variants_are_tried_and_then_chosen_by_elo(office):
    office.run("personas", "--copy", "pm")
    with (office.folder.personas / "pm.yaml").open("a") as file:
        file.write("variants:\n  bold: {risk: Be bold.}\n")
    personas = load_personas(office.folder)
    plain, bold = personas["pm"].all_variants()

    def chosen(ratings):
        return Counter(personas["pm"].chosen(f"q{number}", ratings)[0] for number in range(200))

    assert len(personas) == 8 and chosen({plain: (1200, 50)}) == {bold: 200}
    assert 170 < chosen({plain: (1100, 50), bold: (900, 50)})[plain] < 200


def test_options_may_be_numbers_and_the_question_must_be_text(office):
    def ann(brief):
        return 2, 0.9

    assert office.workspace.council("How many?", np.array([1, 2]), members=[ann]).answer == "2"
    with pytest.raises(KoboError, match="is text, not None"):
        office.workspace.council(None, ["a", "b"], members=[ann])
