"""Records that an earlier release stored, under other ids and with no samples, meet today's imports."""

import json

from pipeline import Team

from kobo.importers.options import ImportOptions
from kobo.importers.saved_mappings import SavedMapping
from kobo.importers.table_or_log import read_file
from kobo.ledger.reading import IMPORT
from kobo.records.ledger_schema import CALL, QUESTION
from kobo.settings.workspace import written_settings
from kobo.warehouse import loading

OLD_ID, AT = "SPY 5d 2026-01-05", "2026-01-05T23:59:00.000000Z"
TABLE = "symbol,agent,made_at,answer,horizon_days\nspy,mine,2026-01-05 15:00,down,5"


def take_hedge_fund(team):
    signals = {"theirs": {"SPY": {"signal": "bullish"}}}
    path = team.folder.root / "run.json"
    path.write_text(json.dumps({"date": "2026-01-05", "analyst_signals": signals}))
    return read_file(
        path, SavedMapping("calls", ImportOptions(horizon_days=5)), written_settings(team.folder)
    ).write(team.ledger)


def store_under_the_old_id(team):
    with team.ledger.write(IMPORT) as writer:
        about = {"symbol": "SPY", "horizon_days": 5, "domain": "SPY", "time_horizon": "5d"}
        writer.append_past_rules(QUESTION, [{"question": OLD_ID, **about}])
        writer.append_past_rules(
            CALL, [{"question": OLD_ID, "agent": "theirs", "made_at": AT, "answer": "bullish"}]
        )


def test_a_table_and_a_tool_meet_on_one_market_question(tmp_path):
    team = Team(tmp_path)
    team.take("calls", TABLE)
    take_hedge_fund(team)
    assert team.build()["calls"]["question"].tolist() == ["SPY on 2026-01-05 over 5d"] * 2


def test_a_stored_id_stays_and_takes_the_new_calls(tmp_path):
    team = Team(tmp_path)
    store_under_the_old_id(team)
    assert not take_hedge_fund(team).receipt.added
    team.take("calls", TABLE)
    team.workspace.record_outcome("SPY on 2026-01-05 over 5d", "up", "2026-01-12")
    graded = team.build()["graded_calls"]
    assert graded[["question", "agent", "grade"]].values.tolist() == [
        [OLD_ID, "mine", 0],
        [OLD_ID, "theirs", 1],
    ]


def test_a_question_that_was_stored_under_two_ids_becomes_one(tmp_path):
    team = Team(tmp_path)
    team.take("calls", TABLE)
    team.build()
    store_under_the_old_id(team)
    assert not take_hedge_fund(team).receipt.added and not team.take("calls", TABLE).receipt.added
    assert team.build()["questions"]["call_count"].tolist() == [2]


def test_calls_stored_without_their_samples_gain_them_and_are_not_doubled(tmp_path):
    log = "question,agent,made_at,epoch,answer,outcome\n" + "\n".join(
        f"q,a,2026-01-05T10:00:0{n}Z,{n},{answer},B" for n, answer in enumerate("BBBC", 1)
    )
    team = Team(tmp_path)
    team.take("calls", log, mapping={"epoch": ""})
    assert team.build()["graded_calls"]["grade"].tolist() == [0]
    assert not team.take("calls", log).receipt.added
    assert team.build()["graded_calls"]["grade"].tolist() == [0.75]
    assert len(team["calls"]) == 4 and team.take("calls", log).receipt.entry_id is None


def test_a_warehouse_that_was_graded_by_other_rules_is_graded_again(tmp_path, monkeypatch):
    team = Team(tmp_path)
    team.take("calls", "question,agent,made_at,answer,outcome\nq,a,2026-01-05,(B),B")
    with monkeypatch.context() as patch:
        patch.setattr("kobo.records.answer_matching.as_choice", str.lower)
        patch.setattr(loading, "spelling_version", lambda: "earlier")
        assert team.build()["graded_calls"]["grade"].tolist() == [0]
    assert team.build()["graded_calls"]["grade"].tolist() == [1]
