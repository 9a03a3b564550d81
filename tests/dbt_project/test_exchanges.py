"""Market questions on any exchange: its hours, its units, its spellings, and prices that never come."""

from datetime import datetime

import pandas as pd
import pytest
from pipeline import Team

from kobo.records.ledger_schema import MARKET_VALUE, PRICE
from kobo.records.refusals import Refusal
from kobo.results.missing_inputs import what_is_missing
from kobo.serving.market_history import MarketHistory
from kobo.warehouse.store import open_warehouse

HEADER = "question,agent,made_at,answer,symbol,horizon_days\n"
# From Monday 2 March 2026.
DAYS = pd.bdate_range("2026-03-02", periods=10).strftime("%F")


def prices(*closes, opens=None, adjusted=None):
    rows = zip(DAYS, opens or closes, closes, adjusted or closes, strict=False)
    return "date,open,close,adj close\n" + "\n".join(",".join(map(str, row)) for row in rows)


def returns(team):
    graded = team.build()["graded_calls"]
    return dict(zip(graded["question"], graded["signed_return"].round(4), strict=True))


def store_with_new_yorks_hours(team, symbol, *closes):
    """Prices as release b143543 stored them."""
    records = [
        dict.fromkeys(("open", "close", "adjusted"), float(close))
        | {"symbol": symbol, "date": day, "basis": DAYS[0], "published_at": f"{day}T21:00:00.000000Z"}
        for day, close in zip(DAYS, closes, strict=False)
    ]
    with team.ledger.write("import") as writer:
        writer.append(PRICE, records)


def test_each_call_is_entered_at_its_own_exchanges_next_close(tmp_path, real_data):
    team, folder = Team(tmp_path), real_data / "faults" / "exchange_hours"
    for path in folder.iterdir():
        team.take("calls" if path.stem == "calls" else "prices", path)
    grades = team.build()["graded_calls"].set_index("question")["grade"].to_dict()
    assert grades == {"control": 1, "hk-1d": 0, "hk-0d": 0, "half-day": 0, "btc-1d": 1}


def test_the_first_price_settles_a_call_made_since_the_exchanges_last_close(tmp_path):
    team = Team(tmp_path)
    for symbol in ("SPY", "BTC-USD"):
        team.take("prices", "date,close\n2026-02-17,100\n2026-02-18,110", symbol=symbol)
    # Monday the 16th is a holiday in New York.
    team.take("calls", HEADER + "share,a,2026-02-14,up,SPY,1\ncoin,a,2026-02-16T12:00Z,up,BTC-USD,1")
    assert returns(team) == {"share": 0.1}


def test_a_stated_exchange_applies_to_stored_prices_and_an_unknown_one_settles_nothing(tmp_path):
    team = Team(tmp_path)
    assert "[market.exchanges]" in team.take("prices", prices(100, 110, 99), symbol="AB.QA").notices[0]
    team.take("calls", HEADER + "q,a,2026-03-02T12:00Z,up,AB.QA,1")
    assert returns(team) == {}
    settings = team.folder.settings_file.read_text() if team.folder.settings_file.exists() else ""
    for exchange, expected in (("Asia/Qatar 09:30-13:15", -0.1), ("nyse", 0.1)):
        team.folder.settings_file.write_text(f'market.exchanges."*.QA" = "{exchange}"\n{settings}')
        assert returns(team) == {"q": expected}


def test_values_stored_with_the_wrong_times_are_used_from_the_right_ones(tmp_path):
    team = Team(tmp_path)
    store_with_new_yorks_hours(team, "0700.HK", 100, 110, 99)
    rate = {"series": "fed_funds", "date": "2026-02-27", "is_monthly": False, "value": 3.6}
    with team.ledger.write("import") as writer:
        writer.append(MARKET_VALUE, [rate | {"published_at": "2026-02-28T00:00:00.000000Z"}])
    team.take("calls", HEADER + "q,a,2026-03-02T12:00Z,up,0700.HK,1")
    assert returns(team) == {"q": -0.1}
    with open_warehouse(team.folder) as warehouse:
        assert warehouse.read("raw_market_values")["published_at"].item() == datetime(2026, 3, 2, 14)

    history = MarketHistory(team.ledger, team.settings)
    views = [history.at("0700.HK", datetime(2026, 3, 2, hour)) for hour in (7, 9, 15)]
    assert [(len(view.closes), view.rate) for view in views] == [(0, None), (1, None), (1, 3.6)]
    assert not team.take("prices", prices(100, 110, 99), symbol="0700.HK").receipt.has_changes
    assert not team.take("market", "date,dff\n2026-02-27,3.6").receipt.has_changes


@pytest.mark.parametrize(
    ("symbol", "text"),
    [
        ("ABC.L", prices(600, 6.1, 6.12)),
        ("ABC.JO", prices(6, 6.1, 580)),
        ("ABC.KW", prices(0.8, 810)),
        ("ABC.L", prices(600, 604, adjusted=(590, 5.94))),
        ("ABC.L", prices(600, 604, opens=(599, 6.01))),
        ("ABC", prices(1, 100)),
    ],
)
def test_a_jump_between_units_is_questioned(importer, symbol, text):
    assert "between pence and pounds" in importer.refusal("prices", text, symbol=symbol)


def test_a_split_that_the_adjusted_closes_allow_for_is_no_jump(tmp_path):
    team = Team(tmp_path)
    team.take("prices", prices(6, 606, adjusted=(600, 606)), symbol="ABC.L")
    team.take("calls", HEADER + "q,a,2026-03-02,up,ABC.L,1")
    assert returns(team) == {"q": 0.01}


def test_a_stored_jump_settles_nothing_until_it_is_mended_or_insisted_on(tmp_path):
    team, closes = Team(tmp_path), (600, 6, 660)
    for symbol in ("A.L", "B.L", "US"):
        store_with_new_yorks_hours(team, symbol, *closes)
        team.take("calls", HEADER + f"{symbol},a,2026-03-02,up,{symbol},1")
    team.take("calls", HEADER + "over,a,2026-03-02,up,A.L,2")
    assert returns(team) == {"over": 0.1, "US": -0.99}

    assert not team.take("prices", prices(*closes), symbol="US").receipt.has_changes
    with pytest.raises(Refusal, match="--insist"):
        team.take("prices", prices(*closes), symbol="B.L")
    team.take("prices", prices(*closes), symbol="B.L", insist=True)
    team.take("prices", prices(600, 630, 660), symbol="A.L")
    # A later download that holds the same jump is not questioned again.
    assert team.take("prices", prices(*closes, 661), symbol="B.L").receipt.added == {"price": 1}
    assert returns(team) == {"over": 0.1, "US": -0.99, "A.L": 0.05, "B.L": -0.99}


def test_two_spellings_are_one_share(tmp_path):
    team = Team(tmp_path)
    team.take("calls", "agent,made_at,answer,symbol\na,2026-03-02,up,BRK.B", horizon_days=2)
    team.take("calls", "agent,made_at,answer,symbol\nb,2026-03-02,down,brk-b", horizon_days=2)
    assert returns(team) == {}
    team.take("prices", prices(100, 105), symbol="BRK/B")
    team.take("prices", prices(100, 105, 110), symbol="BRK-B")
    provisional = [team.workspace.credibility(agent, method="simple") for agent in "ab"]
    assert [(each.score, each.is_provisional) for each in provisional] == [(1, True), (0, True)]
    graded = team.build()["graded_calls"].sort_values("agent")
    assert graded["grade"].tolist() == [1, 0]
    assert set(graded["question"]) == {"BRK.B on 2026-03-02 over 2d"}
    assert len(MarketHistory(team.ledger, team.settings).at("BRK.B", datetime(2026, 3, 5)).closes) == 3


def test_an_overdue_question_says_what_will_settle_it(tmp_path):
    team = Team(tmp_path)
    for symbol in ("GONE", "AB.QA"):
        team.take("prices", prices(100, 101), symbol=symbol)
    team.take("prices", "date,close\n2026-03-02,100\n2026-04-01,101", symbol="HOLE")
    team.take("prices", "date,close\n2026-03-06,100\n2026-03-07,101\n2026-03-08,102", symbol="BTC")
    team.take("prices", "date,close\n2026-03-02,70", symbol="UNIT.L")
    team.take("prices", "date,close\n2026-03-03,0.72\n2026-03-04,0.73", symbol="UNIT.L")
    team.take("calls", HEADER + "UNIT,a,2026-03-02T10:00Z,up,UNIT.L,1")
    asked = {"GONE": 5, "AB.QA": 1, "NONE": 1, "HOLE": 1}
    team.take(
        "calls", HEADER + "\n".join(f"{name},a,2026-03-02,up,{name},{days}" for name, days in asked.items())
    )
    team.take("calls", HEADER + "midday,a,2026-03-02T16:00Z,up,GONE,0")

    def advice():
        overdue = team.build().compute("overdue_questions")["overdue_questions"]
        return dict(zip(overdue["question"], overdue["advice"], strict=True))

    expected = {
        "GONE": "end on 2026-03-03",
        "AB.QA": "[market.exchanges]",
        "NONE": "has no prices",
        "HOLE": "miss part of the window",
        "UNIT": "pence to pounds",
        "midday": "before the open",
    }
    found = advice()
    assert [name for name, words in expected.items() if words not in found[name]] == []
    assert "delisted" in found["GONE"] and "void" in found["GONE"]
    with open_warehouse(team.folder) as warehouse:
        notes = " ".join(what_is_missing(warehouse))
    assert "Overdue among them: 6" in notes and "settle nothing: AB.QA" in notes
    assert "when their exchange is closed: BTC." in notes
    team.take("outcomes", "question,outcome\nGONE,void\nNONE,down")
    assert advice().keys() == {"AB.QA", "HOLE", "UNIT", "midday"}
