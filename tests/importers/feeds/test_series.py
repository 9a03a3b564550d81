from datetime import UTC, datetime

import pandas as pd
import pytest

from kobo.ledger.undo import undo


def daily(values, start="2024-01-01", frequency="B"):
    days = pd.date_range(start, periods=len(values), freq=frequency)
    return pd.DataFrame({"date": days, "value": values}).to_csv(index=False)


@pytest.mark.parametrize(
    ("series", "text", "day", "is_monthly", "published_at"),
    [
        ("vix", "date,close\n2024-01-02,14", "2024-01-02", False, "2024-01-02T21:00"),
        ("sp500", "Date,Adj Close,Close\n2024-07-01,1,5475", "2024-07-01", False, "2024-07-01T20:00"),
        ("fed_funds", "DATE,DFF\n2024-03-01,5.33\n2024-04-01,5.33", "2024-03-01", False, "2024-03-04T14:00"),
        ("sp500", "date,close\n2024-07-03,5537", "2024-07-03", False, "2024-07-03T17:00"),
        ("sp500", "date,close\n2024-07-02 05:00+09:00,5475", "2024-07-01", False, "2024-07-01T20:00"),
        ("fed_funds", "DATE,FEDFUNDS\n2024-03-01,5.33", "2024-03-01", True, "2024-04-01T00:00"),
        (
            "fed_funds",
            "date,rate\n2023-12-31,5.33%\n2024-01-31,5.33%",
            "2023-12-01",
            True,
            "2024-01-01T00:00",
        ),
        ("fed_funds", "month,rate\n2024-01,5.33\n2024-02,5.33", "2024-01-01", True, "2024-02-01T00:00"),
    ],
)
def test_a_value_is_known_when_it_was_published(importer, series, text, day, is_monthly, published_at):
    importer.load("market", text, series=series)
    first = importer.stored("market_value")[0]
    assert (first["date"], first["is_monthly"]) == (day, is_monthly)
    assert first["published_at"].startswith(published_at)
    assert first["value"] > 1


def test_dots_and_unpublished_values_are_left_out(importer):
    importer.now = datetime(2024, 1, 3, 15, tzinfo=UTC)
    result = importer.load("market", daily([".", 14, 15]), series="vix")
    assert importer.column("market_value", "date") == ["2024-01-02"]
    assert "cannot have been published yet, left out: 1, first on line 4" in result.notices[-1]


def test_rounding_is_no_correction_and_keeps_the_value_through_an_undo(importer):
    first = importer.load("market", daily([4742.830078125, 4704.81005859375]), series="sp500")
    second = importer.load("market", daily([4742.83, 4704.82, 4688.68]), series="sp500").receipt
    assert [each.total() for each in (second.unchanged, second.corrected, second.added)] == [1, 1, 1]
    assert importer.load("market", daily([4742.83, 4704.81]), series="sp500").receipt.outdated.total() == 1
    undo(importer.ledger, first.receipt.entry_id)
    assert importer.column("market_value", "value") == [4742.830078125, 4704.82, 4688.68]


@pytest.mark.parametrize(
    ("series", "text"),
    [
        ("vix", daily([4742, 4704])),
        ("vix", daily([5.33, 5.33])),
        ("sp500", daily([13.2, 14.0])),
        ("sp500", daily([4742, 470.4, 4688])),
        ("sp500", daily([4742] * 12, frequency="MS")),
        ("sp500", "date,ticker,close\n2024-01-02,AAPL,185"),
        ("fed_funds", daily([533, 533])),
        ("fed_funds", daily([0.0533, 0.0533])),
    ],
)
def test_an_implausible_series_is_questioned_until_the_user_insists(importer, series, text):
    assert "--insist" in importer.refusal("market", text, series=series)
    assert importer.load("market", text, series=series, insist=True).receipt.added["market_value"] >= 1


@pytest.mark.parametrize("start", ["2024-01-01", "2024-02-01"])
def test_a_fund_is_not_mixed_into_the_stored_index(importer, start):
    importer.load("market", daily([4742] * 6), series="sp500")
    assert "--insist" in importer.refusal("market", daily([474] * 6, start), series="sp500")


def test_the_wrong_series_is_named(importer):
    assert "--series vix" in importer.refusal("market", "DATE,VIXCLS\n2024-01-02,14", series="sp500")


def test_two_values_for_one_day_are_refused(importer):
    assert "contradicts line 2" in importer.refusal(
        "market", "date,vix\n2024-01-02,14\n2024-01-02,15", series="vix"
    )


@pytest.mark.parametrize(
    ("series", "day", "value", "names"),
    [
        ("vix", "2020-03-16", 82.69, ["cboe_VIX_History", "fred_VIXCLS", "fred_VIXCLS_dots"]),
        ("sp500", "2020-03-23", 2237.4, ["nasdaq_HistoricalData_SPX", "stooq_spx"]),
        ("fed_funds", "2020-03-16", 0.25, ["fred_DFF", "fred_FEDFUNDS"]),
    ],
)
def test_real_downloads_import_as_they_are_and_agree(importer, real_data, series, day, value, names):
    for name in names:
        receipt = importer.load("market", real_data / "downloads" / f"{name}.csv", series=series).receipt
        # Nasdaq's closes are a few cents off on a handful of days.
        assert receipt.corrected.total() <= (10 if series == "sp500" else 0)
    stored = importer.stored("market_value")
    assert [fields["value"] for fields in stored if fields["date"] == day] == [value]
    assert sum(fields["is_monthly"] for fields in stored) == (860 if series == "fed_funds" else 0)


def test_the_series_comes_from_the_columns_or_the_name_and_is_never_guessed(importer):
    importer.load("market", "DATE,VIXCLS\n2024-01-02,14")
    importer.load("market", "date,value\n2024-01-02,4742", "sp500.csv")
    assert importer.column("market_value", "series") == ["sp500", "vix"]
    assert "--series" in importer.refusal("market", "date,value\n2024-01-02,14")
