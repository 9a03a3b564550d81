"""Answers and outcomes as people write them, from a file to their grades and the team's answer."""

import pytest
from forecasts_of import forecasts_of
from pipeline import Team, build

HEAD = "question,agent,made_at,answer,outcome,resolved_at\n"


def log(*rows):
    return HEAD + "\n".join(
        f'{q},{agent},2026-01-05,"{answer}","{outcome}",2026-02-01' for q, agent, answer, outcome in rows
    )


def grades(team):
    return {(row.question, row.agent): row.grade for row in team["graded_calls"].itertuples()}


def test_every_right_spelling_scores_and_no_wrong_one(tmp_path, real_data):
    graded = build(tmp_path, real_data / "faults" / "spelling.csv")["graded_calls"]
    assert len(graded) == 22
    assert (graded["grade"] == graded["agent"].str.startswith("right")).all()


def test_the_outcome_and_the_options_may_be_spelled_freely_too(tmp_path):
    team = Team(tmp_path)
    team.take("questions", "question,options\nlisted,C|C++|C#\nversion,3.1|3.10")
    team.take(
        "calls",
        log(
            ("free", "a", "paris", "**Paris**."),
            ("listed", "a", "(c++)", "C++"),
            ("listed", "b", "C.", "C++"),
            ("version", "a", "3.10", "3.10"),
            ("version", "b", "3.1", "3.10"),
        ),
    )
    assert grades(team.build()) == {key: float(key[1] == "a") for key in grades(team)}
    assert len(grades(team)) == 5


def test_only_the_control_is_graded_among_annulled_questions(tmp_path, real_data):
    team = build(tmp_path, real_data / "faults" / "annulled.csv")
    assert grades(team) == {("control", "optimist"): 1, ("control", "sceptic"): 0}


def test_a_void_question_grades_no_kind_of_call_unless_the_word_is_an_option(tmp_path):
    team = build(
        tmp_path,
        """question,agent,made_at,answer,probability,correct,options,outcome
        chance,a,2026-01-05,,0.9,,,Annulled
        graded,a,2026-01-05,,,1,,CANCELED
        listed,a,2026-01-05,A,,,A|B,ambiguous.
        flight,a,2026-01-05,cancelled,,,on time|cancelled,cancelled
        flight,b,2026-01-05,on time,,,on time|cancelled,cancelled""",
    )
    assert grades(team) == {("flight", "a"): 1, ("flight", "b"): 0}
    assert (team["calls"]["state"] == "void").sum() == 3


def test_buy_stays_buy_and_a_stray_outcome_grades_nobody(tmp_path, real_data):
    team = Team(tmp_path)
    assert "'yse'" in " ".join(team.take("calls", real_data / "faults" / "not_a_market.csv").notices)
    assert {question for question, _ in grades(team.build())} == {"Build or buy?"}
    assert team["questions"].dropna(subset="outcome_doubt")["outcome"].tolist() == ["yse"]
    pooled = forecasts_of(team).pooled_forecasts.query("question == 'Build or buy?'")
    assert pooled.loc[pooled["probability"].idxmax(), "answer"] == "buy"
    assert team.workspace.pool("Build or buy?").answer == "buy"


def test_an_outcome_one_slip_from_an_answer_is_listed_and_a_mended_one_grades(tmp_path):
    team = build(
        tmp_path,
        log(("city", "a", "Paris", "Pairs"), ("sum", "a", "120", "121"), ("hire", "a", "y", "maybe")),
    )
    assert set(team["questions"].dropna(subset="outcome_doubt")["question"]) == {"city", "hire"}
    team.take("outcomes", "question,outcome\ncity,Paris\nhire,yes")
    assert grades(team.build()) == {("city", "a"): 1, ("hire", "a"): 1, ("sum", "a"): 0}
    assert team["questions"]["outcome_doubt"].isna().all()


def test_a_market_synonym_is_an_ordinary_answer_where_there_is_no_symbol(tmp_path):
    words = ["long", "short", "buy", "sell", "hold", "neutral", "higher", "flat"]
    rows = [(word, agent, word, word) for word in words for agent in "ab"]
    team = build(tmp_path, log(*rows, ("mixed", "a", "long", "buy"), ("tone", "a", "neutral", "positive")))
    assert grades(team) == {row[:2]: 1 for row in rows} | {("mixed", "a"): 0, ("tone", "a"): 0}
    pooled = forecasts_of(team).pooled_forecasts
    picks = pooled.loc[pooled.groupby("question")["probability"].idxmax()].set_index("question")["answer"]
    assert picks[words].tolist() == words
    for word in words:
        team.workspace.record_call(f"open {word}", "a", answer=word)
        assert team.workspace.pool(f"open {word}").answer == word
        assert team.workspace.pool([{"agent": agent, "answer": word} for agent in "ab"]).answer == word


def test_a_question_set_back_to_pending_has_no_grade(tmp_path, real_data):
    monday, tuesday = (real_data / "faults" / "reopened" / f"{day}.csv" for day in ("monday", "tuesday"))
    team = build(tmp_path, monday)
    team.take("calls", tuesday)
    assert grades(team.build()) == {("control", "seer"): 1}
    team.take("calls", monday)
    assert grades(team.build()) == {("control", "seer"): 1}


@pytest.mark.parametrize("door", ["calls", "outcomes", "python"])
def test_pending_takes_an_outcome_back_from_then_on_until_another_comes(tmp_path, door):
    team = Team(tmp_path, now="2026-03-01")
    team.take("calls", log(("q", "a", "yes", "no")))
    team.now = "2026-04-01"
    if door == "python":
        team.workspace.record_outcome("q", "pending")
    else:
        team.take(door, HEAD + "q,a,2026-01-05,yes,TBD,")
    assert team.build()["calls"]["state"].tolist() == ["open"]
    assert [team.workspace.credibility("a", as_of=day).n for day in ("2026-03-15", "2026-04-15")] == [1, 0]
    team.now = "2026-05-01"
    team.take("outcomes", "question,outcome,resolved_at\nq,yes,2026-04-20")
    assert grades(team.build()) == {("q", "a"): 1}


def test_a_log_that_still_says_pending_leaves_an_outcome_from_elsewhere(tmp_path):
    team = Team(tmp_path)
    team.take("calls", HEAD + "q,a,2026-01-05,yes,pending,")
    team.take("outcomes", "question,outcome,resolved_at\nq,yes,2026-02-01")
    grown = team.take("calls", HEAD + "q,a,2026-01-05,yes,pending,\nr,a,2026-01-06,no,pending,")
    assert "keep a stored outcome" in " ".join(grown.notices)
    assert grades(team.build()) == {("q", "a"): 1}
