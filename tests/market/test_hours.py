"""Each symbol's exchange, its hours, and when the market series are published."""

from datetime import date

import pytest

from kobo.base.errors import KoboError
from kobo.importers.tools.common.values import after_the_close
from kobo.market.exchanges import exchange_of
from kobo.market.hours import exchange_named
from kobo.market.publication import publication_time
from kobo.records.symbol_spellings import spellings_of
from kobo.settings import Settings


@pytest.mark.parametrize(
    ("exchange", "symbols"),
    [
        (
            "XNYS",
            "SPY|BRK.B|BF-B|BAC-PL|BAC.PR.L|.SPX|AAPL.US|NASDAQ:AAPL|AAPL US EQUITY|^GSPC|^VIX|GBTC|USD",
        ),
        ("XHKG", "0700.HK|^HSI|700 HK"),
        ("XTKS", "7203.T|^N225|.N225"),
        ("XLON", "VOD.L|BT-A.L|BT.A.L|^FTSE|LSE:VOD"),
        ("XTSE", "RCI-B.TO|ABC.V"),
        ("24/7", "BTC-USD|ETH-BTC|SOL/EUR|BTCUSDT|BINANCE:ETHUSDT|UNI7083-USD"),
        ("FX", "EURUSD=X|JPY=X|EUR/USD|GBP-USD|USDJPY"),
        ("CMES", "ES=F|CLZ26.NYM"),
        (None, "QNBK.QA|0700|^CASE30|FDAX1!|TADAWUL:2222"),
    ],
)
def test_a_symbol_shows_its_exchange(exchange, symbols):
    assert {each: exchange_of(each, {}) for each in symbols.split("|")} == dict.fromkeys(
        symbols.split("|"), exchange
    )


def test_the_closest_stated_pattern_wins():
    stated = {"*": "XBOM", "*.l": "XPAR", "A.L": "XHKG", "BRK.B": "XTSE"}
    found = [exchange_of(each, stated) for each in ("TCS", "B.L", "A.L", "BRK-B")]
    assert found == ["XBOM", "XPAR", "XHKG", "XTSE"]


@pytest.mark.parametrize("name", ["Hong Kong", "Asia/Nowhere 09:00-16:00", "Asia/Qatar 09:00-25:00"])
def test_a_stated_exchange_is_checked_with_the_settings(name):
    with pytest.raises(KoboError, match=r"market\.exchanges\.ABC.*is not an exchange"):
        Settings().changed({"market.exchanges": {"ABC": name}})


@pytest.mark.parametrize(
    ("name", "day", "opened_at", "closed_at"),
    [
        ("XNYS", "2025-11-28", "11-28 14:30", "11-28 18:00"),
        # Older than the years that the library builds unasked.
        ("XNYS", "1999-11-26", "11-26 14:30", "11-26 18:00"),
        # A holiday, and a day before the calendar starts.
        ("XNYS", "2025-12-25", "12-25 14:30", "12-25 21:00"),
        ("XTKS", "1990-06-01", "06-01 00:00", "06-01 06:00"),
        ("XTKS", "2025-06-02", "06-02 00:00", "06-02 06:30"),
        ("24/7", "2026-03-07", "03-07 00:00", "03-08 00:00"),
        ("CMES", "2026-03-02", "03-01 23:00", "03-02 22:00"),
        ("FX", "2026-07-02", "07-01 23:00", "07-02 23:00"),
        ("FX", "2026-07-03", "07-02 23:00", "07-03 21:00"),
        ("Asia/Qatar 09:30-13:15", "2026-03-01", "03-01 06:30", "03-01 10:15"),
        ("America/New_York 17:00-17:00", "2026-03-03", "03-02 22:00", "03-03 22:00"),
    ],
)
def test_a_days_hours_in_utc(name, day, opened_at, closed_at):
    hours = exchange_named(name).hours_on(date.fromisoformat(day))
    assert [f"{each:%m-%d %H:%M}" for each in hours] == [opened_at, closed_at]


@pytest.mark.parametrize(
    ("day", "published_at"),
    [
        ("2024-07-09", "2024-07-10 13:00"),
        ("2024-01-05", "2024-01-08 14:00"),
        ("2024-01-06", "2024-01-08 14:00"),
        # Columbus Day closes the Fed, though shares trade.
        ("2024-10-11", "2024-10-15 13:00"),
        # Christmas was on a Saturday, and then on a Sunday.
        ("2021-12-23", "2021-12-24 14:00"),
        ("2022-12-23", "2022-12-27 14:00"),
    ],
)
def test_a_daily_rate_is_known_on_the_next_business_morning(day, published_at):
    assert f"{publication_time('fed_funds', date.fromisoformat(day), False):%F %H:%M}" == published_at


def test_a_tools_call_with_only_a_day_has_seen_that_days_close():
    times = [f"{after_the_close(date(2026, 3, 3), each):%d %H:%M}" for each in ("SPY", "btc-usd")]
    assert times == ["03 23:59", "04 00:00"]


def test_a_share_class_has_several_spellings_and_a_suffix_is_no_class():
    assert spellings_of("BRK.B") == spellings_of("BRK/B") == ["BRK-B", "BRK.B", "BRK/B", "BRK B"]
    assert spellings_of("BT.A.L")[0] == "BT-A.L"
    assert spellings_of("ABC.L") == ["ABC.L"] and "ABC.L" not in spellings_of("ABC-L")
