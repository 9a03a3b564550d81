"""The trading day of a bar that is stamped with a time."""

import pandas as pd
import pytest

from kobo.ledger.undo import undo

DAYS = pd.bdate_range("2026-07-06", periods=8)


def bars(stamps):
    return "date,close\n" + "".join(f"{stamp},{100 + place}\n" for place, stamp in enumerate(stamps))


def in_utc(zone, hours=0):
    return (DAYS + pd.Timedelta(hours=hours)).tz_localize(zone).tz_convert("UTC")


@pytest.mark.parametrize(
    ("symbol", "stamps"),
    [
        ("0700.HK", in_utc("Asia/Hong_Kong")),
        ("0700.HK", in_utc("Asia/Hong_Kong").tz_localize(None)),
        ("0700.HK", [int(each.timestamp()) for each in in_utc("Asia/Hong_Kong")]),
        ("0700.HK", DAYS + pd.Timedelta(hours=16)),
        ("0700.HK", DAYS.tz_localize("Asia/Hong_Kong")),
        ("^N225", in_utc("Asia/Tokyo")),
        ("EURUSD=X", in_utc("Europe/London")),
        ("ES=F", in_utc("America/New_York")),
        ("SPY", DAYS.tz_localize("UTC")),
        ("SPY", in_utc("America/New_York", 16).tz_convert("Asia/Tokyo")),
        ("BTC-USD", in_utc("UTC").tz_convert("America/New_York")),
    ],
)
def test_a_bar_is_dated_by_its_exchange(importer, symbol, stamps):
    importer.load("prices", bars(stamps), symbol=symbol)
    assert importer.column("price", "date") == list(DAYS.strftime("%F"))


@pytest.mark.parametrize(
    ("symbol", "stamps", "doubt"),
    [
        ("0700.HK", in_utc("Asia/Hong_Kong").date, "closed on Sunday 2026-07-05"),
        ("TENCENT", in_utc("Asia/Hong_Kong"), "closed on Sunday 2026-07-05"),
        ("0700.HK", in_utc("Asia/Hong_Kong").tz_localize(None)[1:4], "has no zone"),
        ("QNBK.QA", in_utc("Asia/Qatar"), "depends on the exchange"),
    ],
)
def test_dates_that_may_be_a_day_early_are_questioned(importer, symbol, stamps, doubt):
    assert doubt in importer.refusal("prices", bars(stamps), symbol=symbol)
    assert importer.load("prices", bars(stamps), symbol=symbol, insist=True).receipt.has_changes


@pytest.mark.parametrize(
    ("stamps", "sign"),
    [
        (DAYS.tz_localize("Asia/Hong_Kong"), "+0800"),
        (pd.date_range("2026-07-06", periods=10), "2 of its prices are on days when that is closed"),
    ],
)
def test_a_plain_ticker_that_seems_to_trade_elsewhere_is_pointed_out(importer, stamps, sign):
    (notice,) = importer.load("prices", bars(stamps), symbol="ABC").notices
    assert sign in notice and "[market.exchanges]" in notice


def test_a_shares_empty_weekend_beside_a_coin_raises_no_doubt(importer):
    text = "Date,Close,Close\n,BTC-USD,SPY\n2026-07-05,90,\n2026-07-06,91,600\n"
    assert importer.load("prices", text).receipt.added == {"price": 3}


def test_bars_stored_a_day_early_are_undone_before_they_are_imported_again(importer):
    stamps = in_utc("Asia/Hong_Kong")
    entry = importer.load("prices", bars(stamps.date), symbol="0700.HK", insist=True).receipt.entry_id
    assert f"`kobo undo {entry}`" in importer.refusal("prices", bars(stamps), symbol="0700.HK")
    undo(importer.ledger, entry)
    assert importer.load("prices", bars(stamps), symbol="0700.HK").receipt.added == {"price": len(DAYS)}
    assert not importer.load("prices", bars(stamps), symbol="0700.HK").receipt.has_changes
