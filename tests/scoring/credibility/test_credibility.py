import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, linregress

from kobo.scoring.credibility.disagreements import lesson_owner, more_credible
from kobo.scoring.credibility.simple_and_multi_factor import multi_factor_scores
from kobo.scoring.credibility.track_records import Credibility, Labels, Reviews, TrackRecord
from kobo.scoring.credibility.trend import fit_trend
from kobo.scoring.intervals import wilson_interval
from kobo.scoring.running_sums import DAY, FOREVER, DecayedSums, RunningSums
from kobo.settings import Settings

NOW = np.datetime64("2026-01-01", "us")
SETTINGS = Settings()


def track(grades, ages=1, **labels):
    size = len(grades)
    made_at = NOW - np.broadcast_to(ages, size) * DAY
    coded = {
        name: Labels(np.array(is_x, int), {"x": 1})
        for name, is_x in ({"regime": [0] * size} | labels).items()
    }
    return TrackRecord(
        made_at,
        made_at,
        made_at,
        np.full(size, FOREVER),
        np.array(grades, float),
        np.ones(size),
        np.zeros(size),
        np.array(grades, float),
        np.ones(size),
        coded,
    )


def scored(calls, context=(), regime="unknown", overrides=(), review_age=1, half_life_days=730.5):
    at = np.full(len(overrides), NOW - review_age * DAY)
    reviews = Reviews(at, at, np.full(len(at), FOREVER), np.array(overrides, bool))
    asked = dict.fromkeys(context, "X")
    return multi_factor_scores(
        calls, reviews, np.array([NOW]), np.array([regime]), asked, half_life_days, SETTINGS
    )


@pytest.mark.parametrize(("matching", "weight"), [(3, 1), (2, 0.7), (1, 0.3), (0, 0)])
def test_context_counts_for_more_the_closer_it_matches(matching, weight):
    names = ("domain", "sector", "metric_type")
    labels = {name: [place < matching] * 10 + [0] * 30 for place, name in enumerate(names)}
    scores = scored(track([1] * 10 + [0] * 30, **labels), names)
    assert scores.score[0] == pytest.approx(weight + (1 - weight) * 0.25)
    assert scores.effective_n[0] == pytest.approx(10 if weight == 1 else 40, rel=0.01)


def test_nine_matching_calls_are_too_few():
    assert scored(track([1] * 9 + [0] * 27, domain=[1] * 9 + [0] * 27), ["domain"]).score[0] == pytest.approx(
        0.25
    )


@pytest.mark.parametrize(("count", "weight"), [(9, 0), (10, 0.3), (49, 0.3), (50, 0.7)])
def test_the_regime_counts_for_more_with_more_calls_in_it(count, weight):
    halves = [1] * count + [0] * count
    assert scored(track(halves, regime=halves), regime="x").score[0] == pytest.approx(0.5 + weight / 2)


@pytest.mark.parametrize(
    ("overridden", "reviews", "age", "factor"),
    [(2, 10, 1, 1), (3, 10, 1, 0.85), (4, 10, 1, 0.85), (5, 10, 1, 0.7), (9, 9, 1, 1), (10, 10, 366, 1)],
)
def test_overrides_of_the_last_year_cost_a_share_of_the_score(overridden, reviews, age, factor):
    overrides = np.arange(reviews) < overridden
    assert scored(track([1]), overrides=overrides, review_age=age).score[0] == pytest.approx(factor)


def test_a_long_silence_under_a_short_half_life_gives_a_wide_interval_not_nan():
    scores = scored(track([1, 0], ages=3000), half_life_days=1)
    assert (scores.score[0], scores.low[0], scores.high[0]) == (0.5, 0, 1)


def test_the_trend_is_the_regression_that_scipy_gives():
    ages = np.arange(400)
    grades = np.random.default_rng(0).random(400) < 0.9 - ages / 1000
    expected = linregress(-28.0 * np.arange(13), grades[:364].reshape(13, 28).mean(axis=1))
    trend = fit_trend(track(grades, ages), np.array([NOW]), SETTINGS.credibility)
    found = (trend.change_ahead[0], trend.r_squared[0], trend.p_value[0])
    assert found == pytest.approx((expected.slope * 182.625, expected.rvalue**2, expected.pvalue))


def test_constant_skill_rarely_shows_a_trend():
    rng = np.random.default_rng(0)
    tracks = (track(rng.random(400) < 0.7, np.arange(400)) for _ in range(400))
    assert (
        np.mean([fit_trend(each, np.array([NOW]), SETTINGS.credibility).is_significant for each in tracks])
        < 0.08
    )


@given(st.lists(st.tuples(*[st.integers(0, 2000)] * 2), max_size=20), st.sampled_from([0.5, 30, 730]))
def test_running_sums_equal_summing_each_moment_afresh(rows, half_life_days):
    made = np.array([day for day, _ in rows], int)
    known = made + np.array([wait for _, wait in rows], int) % 40
    seen = np.arange(0, 2100, 7)
    counted = RunningSums(NOW + seen * DAY, NOW + known * DAY, np.full(len(rows), FOREVER))
    sums = DecayedSums(counted, NOW + made * DAY, half_life_days)
    expected = [np.exp2((made[known <= day] - day) / half_life_days).sum() for day in seen]
    assert sums.weighted(np.ones(len(rows))) == pytest.approx(expected, rel=1e-9, abs=1e-100)


@pytest.mark.parametrize(("right", "n"), [(0, 5), (5, 5), (81, 263)])
def test_the_interval_is_wilsons(right, n):
    assert wilson_interval(right / n, n) == pytest.approx(
        tuple(binomtest(right, n).proportion_ci(method="wilson"))
    )


def rated(score, n):
    return Credibility(str(score), "simple", score, *map(float, wilson_interval(score, n)), n)


@pytest.mark.parametrize(
    ("other", "n", "winner"), [(0.5, 100, "0.9"), (0.7, 1000, None), (0.6, 12, None), (0, 9, None)]
)
def test_a_disagreement_resolves_itself_only_on_a_clear_gap(other, n, winner):
    found = more_credible(rated(other, n), rated(0.9, n), SETTINGS.resolution)
    assert (found and found.agent) == winner


def test_a_lesson_goes_to_a_proven_agent_or_to_a_person():
    assert lesson_owner([rated(0.9, 20), rated(0.8, 21), rated(0.75, 99)], SETTINGS.resolution).agent == "0.8"
    assert lesson_owner([rated(0.7, 500)], SETTINGS.resolution) is None
