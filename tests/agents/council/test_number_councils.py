"""A council on a number, against the stand-in for Claude and with functions as members."""

import pytest
from number_logs import number_log, numbers_of
from pipeline import Team

from kobo import KoboError
from kobo.oversight.reviews import review_council

QUESTION = "How many users will sign up in March?"
MEMBERS = ["pm", "finance", "growth"]


def test_it_pools_the_members_and_is_graded_by_its_outcome(office):
    said = iter([(90, 100, 120), (100, "110", 130), (200, "1,000", 2000)])
    office.server.script = lambda asked: dict(zip(("low", "estimate", "high"), next(said), strict=True))
    office.configure("gates.samples = 3")
    members = [each for name in MEMBERS for each in ("--member", name)]
    shown = office.run("council", QUESTION, "--unit", "users", "--tolerance", "5%", *members).stdout
    minutes = office.workspace.council(QUESTION)
    assert (minutes.estimate, minutes.low) == pytest.approx((1210 / 3, 130))
    assert minutes.consensus == pytest.approx(0.5 / 3) and not minutes.is_answered
    assert "Estimate: 403.3 users (80% range 130 to" in shown and "do not meet" in shown
    assert [asked.given["unit"] for asked in office.server.requests] == ["users"] * 3
    assert {"0.1": 90, "0.5": 100, "0.9": 120} in [call["quantiles"] for call in office.stored("call")]

    office.workspace.record_outcome(QUESTION, 104)
    team = Team(office.folder.root, now="2100-01-01", settings=office.settings).build()
    graded = team["graded_calls"].sort_values("estimate")
    assert graded["grade"].tolist() == [1, 0, 0]
    assert graded["loss"].iloc[0] == pytest.approx((0.2 * 14 + 4 + 0.2 * 16) / 3)
    assert numbers_of(team).decision_outcomes[["pnl", "pnl_unit"]].values.tolist() == [[-1, "points"]]


def test_a_reply_out_of_order_is_a_failure(office):
    office.server.script = lambda asked: {"low": 5, "estimate": 1, "high": 3}
    minutes = office.workspace.council(QUESTION, kind="number", members=MEMBERS)
    assert minutes.status == "no_quorum" and "between low and high" in minutes.positions[0].error
    assert office.stored("call") == []


def sharp(brief):
    return 100, 90, 110


def dull(brief):
    return {"estimate": 160, "low": 100, "high": 200}


def fair(brief):
    return 104 if brief.is_number and not brief.options else "wrong"


def silent(brief):
    return None


def test_the_record_weighs_the_members_and_a_person_may_override(tmp_path):
    team = Team(tmp_path)
    team.take("calls", number_log().to_csv(index=False))
    numbers_of(team.build())
    team.workspace.record_question("q", kind="number")
    minutes = team.workspace.council("q", members=[sharp, dull, fair, silent], frugal=True)
    assert minutes.weights["sharp"] > 0.9 and 100 < minutes.estimate < 101
    assert minutes.estimate == pytest.approx(team.workspace.pool("q").estimate)
    with pytest.raises(KoboError, match="estimated a number"):
        review_council(team.ledger, "q", "someone", "lots", "stale_data")
    assert review_council(team.ledger, "q", "someone", "150", "stale_data") == "overridden"
    team.workspace.record_outcome("q", 155)
    reviews = team.build()["review_versions"]
    assert reviews[["agent", "person_grade"]].values.tolist() == [["fair", 1], ["sharp", 1]]


def test_a_number_has_no_options(office):
    with pytest.raises(KoboError, match="no options and no symbol"):
        office.workspace.council(QUESTION, ["1", "2"], kind="number")
