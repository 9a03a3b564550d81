from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kobo.importers.feeds.price_files import symbol_in_name

DAYS = pd.bdate_range("2024-01-01", periods=60)
# What one share, with its dividends put back in, was worth each day.
WORTH = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, len(DAYS)).cumsum())
SPLIT_DAY, DIVIDEND_DAY = 40, 25


def download(first, last, on=None, places=None):
    """Days first to last - 1, adjusted as Yahoo would have on day `on`."""
    on = last if on is None else on
    dividend = np.where(np.arange(len(DAYS)) < DIVIDEND_DAY, 1, 0.98)
    close = WORTH * dividend / (2 if on > SPLIT_DAY else 1)
    adjusted = close / dividend * (0.98 if on > DIVIDEND_DAY else 1)
    frame = pd.DataFrame({"Date": DAYS, "Open": close * 0.99, "Close": close, "Adj Close": adjusted})[
        first:last
    ]
    return frame.round(dict.fromkeys(frame.columns[1:], places)) if places else frame


def load(importer, frame, **options):
    return importer.load("prices", frame.to_csv(index=False), "ABC.csv", **options)


def assert_true_returns(importer, first=0, last=60, tolerance=1e-9):
    assert len(set(importer.column("price", "basis"))) == 1
    adjusted = np.array(importer.column("price", "adjusted"))
    assert adjusted / adjusted[0] == pytest.approx(WORTH[first:last] / WORTH[first], rel=tolerance)


def test_a_price_record(importer):
    importer.load("prices", "Date,Open,High,Close,Adj Close\n2024-01-02,$99.00,102,101,50.5\n", "abc.csv")
    assert importer.stored("price") == [
        {
            "symbol": "ABC",
            "date": "2024-01-02",
            "open": 99,
            "close": 101,
            "adjusted": 50.5,
            "basis": "2024-01-02",
            "published_at": "2024-01-02T21:00:00.000000Z",
        }
    ]


@pytest.mark.parametrize("places", [None, 2])
def test_a_fresh_download_after_a_split_and_a_dividend_adds_only_new_days(importer, places):
    load(importer, download(0, 20, places=places))
    receipt = load(importer, download(0, 60, places=places)).receipt
    assert (receipt.added["price"], receipt.corrected["price"], receipt.unchanged["price"]) == (40, 0, 20)
    assert_true_returns(importer, tolerance=5e-4 if places else 1e-9)
    for last in (20, 60):
        assert load(importer, download(0, last, places=places)).receipt.entry_id is None


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_third_file_bridges_two_bases_in_any_order(importer, order):
    files = [download(0, 15), download(45, 60), download(10, 50, on=30)]
    for place in order:
        load(importer, files[place])
    assert_true_returns(importer)
    assert not any(load(importer, file).receipt.has_changes for file in files)


@settings(max_examples=20)
@given(st.data())
def test_overlapping_downloads_give_the_true_returns_in_any_order(new_importer, data):
    cuts = [0, *sorted(data.draw(st.sets(st.integers(3, 55), min_size=1, max_size=3))), 59]
    files = [
        download(
            cuts[place], cuts[place + 1] + data.draw(st.integers(1, 4)), on=data.draw(st.integers(0, 60))
        )
        for place in range(len(cuts) - 1)
    ]
    importer = new_importer()
    for file in data.draw(st.permutations(files)):
        load(importer, file)
    assert_true_returns(importer, tolerance=1e-5)


@pytest.mark.parametrize("step", [1, -1])
def test_files_that_meet_end_to_end_join_by_raw_closes(importer, step):
    for file in [download(0, 10), download(10, 35)][::step]:
        load(importer, file)
    assert_true_returns(importer, last=35)


@pytest.mark.parametrize("later", [download(20, 30), download(10, 20, on=60)], ids=["gap", "split"])
def test_a_gap_or_a_jump_at_the_seam_starts_a_new_basis(importer, later):
    load(importer, download(0, 10))
    assert "do not join" in load(importer, later).notices[0]
    assert len(set(importer.column("price", "basis"))) == 2


@pytest.mark.parametrize("step", [1, -1])
def test_raw_closes_do_not_erase_a_dividend(importer, step):
    for file in [download(10, 30), download(0, 38).drop(columns="Adj Close")][::step]:
        load(importer, file)
    assert_true_returns(importer, last=38)


@pytest.mark.parametrize("slip", [1.03, 10])
@pytest.mark.parametrize("fixed", [download(0, 20), download(7, 8), download(0, 20, on=60)])
def test_a_value_that_really_disagrees_is_a_correction(importer, fixed, slip):
    wrong = download(0, 20).copy()
    wrong.iloc[7, 1:] *= slip
    load(importer, wrong)
    assert load(importer, fixed).receipt.corrected == {"price": 1}
    assert_true_returns(importer, last=20)
    assert load(importer, wrong).receipt.outdated == {"price": 1}
    assert load(importer, wrong, restore=True).receipt.corrected == {"price": 1}


def test_a_lone_day_after_a_split_is_no_correction(importer):
    load(importer, download(0, 20))
    assert not load(importer, download(7, 8, on=60)).receipt.has_changes


def test_a_later_file_supplies_missing_opens(importer):
    load(importer, download(0, 20)[["Date", "Adj Close"]])
    load(importer, download(0, 20, on=60))
    assert [each["open"] / each["close"] for each in importer.stored("price")] == pytest.approx([0.99] * 20)
    assert_true_returns(importer, last=20)


@pytest.mark.parametrize("close", [50.4, 66, 10.1, 1003])
def test_a_split_in_raw_closes_is_questioned(importer, close):
    text = f"date,close\n2024-01-02,100\n2024-01-03,{close}\n"
    assert "as it would in a split" in importer.refusal("prices", text, symbol="ABC")
    assert importer.load("prices", text, symbol="ABC", insist=True).receipt.added == {"price": 2}


def test_filled_in_holidays_are_no_trading_days(importer):
    text = "Date,Close/Last,Open\n07/05/2023,11,10\n07/04/2023,10,0\n07/03/2023,10,9\n06/30/2023,9,9\n"
    importer.load("prices", text, symbol="abc")
    assert importer.column("price", "date") == ["2023-06-30", "2023-07-03", "2023-07-05"]


def test_yfinance_files_name_their_symbols(importer):
    text = "Price,Close,Close,Open,Open\nTicker,A,B,A,B\nDate,,,,\n2024-01-02 00:00:00+09:00,10,20,9,19\n"
    importer.load("prices", text)
    stored = [
        (each["symbol"], each["date"], each["open"], each["close"]) for each in importer.stored("price")
    ]
    assert stored == [("A", "2024-01-02", 9, 10), ("B", "2024-01-02", 19, 20)]
    assert "not C" in importer.refusal("prices", text, symbol="C")


@pytest.mark.parametrize(
    ("header", "index"),
    [
        ("Date,Close,Close,Open,Open\n,A,B,A,B", ""),
        ("Date,Close,Close,Open,Open\nTicker,A,B,A,B", ""),
        ("Price,Close,Close,Open,Open\nTicker,A,B,A,B", ""),
        ("Price,Date,Close,Close,Open,Open\nTicker,,A,B,A,B", "0,"),
        ("Ticker,A,B,A,B\nPrice,Close,Close,Open,Open\nDate,,,,", ""),
        ("Saved in January\n\n,Date,Close,Close,Open,Open\n,,A,B,A,B", ","),
        ("Date,A,B,A,B\n,Close,Close,Open,Open", ""),
        (",Close,Close,Open,Open\n,A,B,A,B\nDate,,,,", ""),
    ],
)
def test_a_row_of_tickers_is_read_however_the_frame_was_saved(importer, header, index):
    importer.load("prices", f"{header}\n{index}2024-01-02,10,20,9,19\n")
    stored = [(each["symbol"], each["open"], each["close"]) for each in importer.stored("price")]
    assert stored == [("A", 9, 10), ("B", 19, 20)]


def test_a_ticker_that_failed_to_download_shifts_no_column(importer):
    importer.load("prices", "Date,Adj Close,Close,Close,Open,Open\n,B,A,B,A,B\n2024-01-02,,10,,9,\n")
    assert [(each["symbol"], each["open"], each["close"]) for each in importer.stored("price")] == [
        ("A", 9, 10)
    ]


def test_a_title_above_a_whole_header_is_no_row_of_tickers(importer):
    importer.load("prices", ",USD\nDate,Close\n2024-01-02,11\n", "abc.csv")
    assert importer.column("price", "symbol") == ["ABC"]


def test_a_first_row_with_no_date_is_no_row_of_tickers(importer):
    assert "line 2" in importer.refusal("prices", "Date,Close\n,10\n2024-01-02,11\n", symbol="A")


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("ON.csv", "ON"),
        ("BRK-B (1).csv", "BRK-B"),
        ("aapl_us_d.csv", "AAPL"),
        ("spy_prices_2024-01-01.csv", "SPY"),
        ("7203.T.csv", "7203.T"),
        ("RELIANCE.NS.csv", "RELIANCE.NS"),
        ("BT-A.L.csv", "BT-A.L"),
        ("^STOXX50E.csv", "^STOXX50E"),
        ("prices.csv", None),
        ("HistoricalData_1621.csv", None),
        ("BRK_B.csv", None),
    ],
)
def test_a_symbol_is_taken_from_a_name_only_when_it_is_plain(name, symbol):
    assert symbol_in_name(Path(name)) == symbol


def test_real_downloads_of_one_symbol_join_up(importer, real_data):
    importer.load("prices", real_data / "prices" / "SPY.csv")
    later = real_data / "peer_logs" / "ai_hedge_fund" / "prices" / "SPY.csv"
    receipt = importer.load("prices", later).receipt
    assert receipt.added["price"] > 0
    assert not receipt.corrected
    assert len(set(importer.column("price", "basis"))) == 1
    assert importer.load("prices", real_data / "downloads" / "yfinance_3row_AAPL.csv").receipt.added == {
        "price": 127
    }
