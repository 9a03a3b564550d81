import numpy as np
import pandas as pd
import pytest
from pipeline import Team

from kobo.market.regimes import classify
from kobo.settings import RegimeSettings


@pytest.fixture(scope="module")
def real_regimes(tmp_path_factory, real_data):
    team = Team(tmp_path_factory.mktemp("regimes"))
    team.take_market(real_data)
    return team.build()["market_regimes"].set_index("date")["regime"]


@pytest.mark.parametrize(
    ("day", "regime"),
    [
        ("1985-06-14", "unknown"),
        ("1995-06-15", "bull_high_rates"),
        ("2008-10-10", "high_volatility"),
        ("2017-07-03", "bull_low_rates"),
        ("2022-02-01", "normal"),
        ("2022-08-15", "bear_low_rates"),
        ("2022-11-03", "bear_high_rates"),
    ],
)
def test_known_days_of_the_real_market(real_regimes, day, regime):
    assert real_regimes[day] == regime


@pytest.mark.parametrize(
    ("yoy", "rate", "vix", "regime"),
    [
        (0.10, 2.99, 19.99, "bull_low_rates"),
        (0.10, 2.99, 20, "normal"),
        (0.10, 3, 30, "bull_high_rates"),
        (0.10, 3, 30.01, "high_volatility"),
        (-0.01, 3, 25, "normal"),
        (-0.01, 3, 25.01, "bear_high_rates"),
        (0, 1, 15, "normal"),
        (0.05, 1, np.nan, "unknown"),
    ],
)
def test_the_edges_of_the_rules(yoy, rate, vix, regime):
    assert classify(np.array([yoy]), np.array([rate]), np.array([vix]), RegimeSettings())[0] == regime


def series(dates, values):
    return pd.DataFrame({"date": dates, "value": values}).to_csv(index=False)


@pytest.fixture
def calm(tmp_path):
    """A flat index, with VIX at 15 until 10 April 2025 and no rate yet."""
    team = Team(tmp_path)
    team.take("market", series(pd.bdate_range("2024-01-01", "2025-04-30"), 5000), series="sp500")
    dates = pd.bdate_range("2025-01-01", "2025-04-30")
    team.take("market", series(dates, np.where(dates > "2025-04-10", ".", "15")), series="vix")
    return team


def test_a_missing_vix_carries_a_week_and_is_then_unknown_not_normal(calm):
    calm.take("market", series(pd.date_range("2025-01-01", "2025-04-30"), 4.0), series="fed_funds")
    regimes = calm.build()["market_regimes"].set_index("date")["regime"]
    assert (regimes["2025-04-17"], regimes["2025-04-18"]) == ("normal", "unknown")


def test_a_daily_rate_is_known_the_next_day(calm):
    dates = pd.date_range("2025-01-01", "2025-04-30")
    calm.take("market", series(dates, np.where(dates >= "2025-03-04", 2.0, 4.0)), series="fed_funds")
    rates = calm.build()["market_regimes"].set_index("date")["fed_funds"]
    assert (rates["2025-03-04"], rates["2025-03-05"]) == (4, 2)


def test_the_last_day_of_march_does_not_see_the_monthly_rate_for_march(calm):
    months = pd.date_range("2024-11-01", periods=5, freq="MS")
    calm.take("market", series(months, [5, 4.5, 4, 3.5, 3.1]), series="fed_funds")
    rates = calm.build()["market_regimes"].set_index("date")["fed_funds"]
    assert (rates["2025-03-31"], rates["2025-04-01"]) == (3.5, 3.1)


def test_a_call_has_the_regime_of_the_last_close_and_a_correction_only_from_its_day(calm):
    calm.take("market", series(pd.date_range("2025-01-01", "2025-04-30"), 4.0), series="fed_funds")
    calm.take(
        "calls",
        """question,agent,made_at,correct,resolved_at
        before the close,a,2025-03-04T20:59Z,1,2025-03-10
        after the close,a,2025-03-04T21:00Z,1,2025-03-10
        after the data,a,2025-06-01,1,2025-06-10""",
    )
    calm.now = "2026-12-10"
    calm.take("market", "date,value\n2025-03-04,45", series="vix")
    calm.build()
    assert list(calm["graded_calls"]["regime"]) == ["normal", "high_volatility", "unknown"]
    versions = calm["graded_call_versions"].query("question == 'after the close'")
    assert list(versions["regime"]) == ["normal", "high_volatility"]
    moments = np.array(["2025-03-05T12:00"], "datetime64[us]")
    assert calm.scorer.regimes.at(moments)[0] == "normal"
