import numpy as np
import pytest
from numpy.testing import assert_allclose

from kobo.scoring.forecasts.metrics import brier_scores, calibration_error
from kobo.scoring.intervals import wilson_interval
from kobo.scoring.means import GroupedRows, group_means

RUNS = 1500


def means_of(values, rows_per_period=1):
    """Each line of `values` is a group."""
    groups, column = (each.ravel() for each in np.indices(values.shape))
    sample = GroupedRows(
        groups, len(values), np.arange(values.size), column // rows_per_period, np.ones(values.size)
    )
    return group_means(sample, values.ravel() * 1.0)


def coverage(interval, truth):
    return ((interval[0] <= truth) & (truth <= interval[1])).mean()


def test_a_short_record_of_hits_gets_wilsons_interval():
    grades = np.arange(12) < np.arange(13)[:, None]
    assert_allclose(means_of(grades).bounded_interval(0.95, 0, 1), wilson_interval(np.arange(13) / 12, 12))


@pytest.mark.parametrize(("n", "accuracy"), [(30, 0.5), (300, 0.6), (300, 0.95)])
def test_intervals_cover_the_truth_on_independent_rows(n, accuracy):
    rng = np.random.default_rng(n)
    hits = means_of(rng.random((RUNS, n)) < accuracy)
    assert 0.94 < coverage(hits.bounded_interval(0.95, 0, 1), accuracy) < 0.985
    assert 0.94 < coverage(means_of(rng.normal(size=(RUNS, n))).interval(0.95, 10), 0) < 0.985


@pytest.mark.parametrize("periods", [3, 8, 40])
def test_intervals_cover_the_truth_when_a_periods_rows_move_together(periods):
    rng = np.random.default_rng(periods)
    values = np.repeat(rng.normal(size=(RUNS, periods)), 10, axis=1) + rng.normal(size=(RUNS, periods * 10))
    assert coverage(means_of(values, 10).interval(0.95, 10), 0) > 0.935
    assert coverage(means_of(values > 0, 10).bounded_interval(0.95, 0, 1), 0.5) > 0.92


def test_one_period_is_one_observation_and_missing_values_are_left_out():
    means = means_of(np.array([[1] * 39 + [0], [np.nan] * 40]), rows_per_period=40)
    assert means.observations(0.95).tolist() == [1, 0]
    assert means.n.tolist() == [40, 0]
    assert np.isnan(means.interval(0.95, 10)).all()


def test_a_forecast_of_one_half_costs_a_quarter():
    assert_allclose(brier_scores(np.array([0.5, 0.8, 0.8]), np.array([0.5, 1, 0])), [0.25, 0.04, 0.64])


@pytest.mark.parametrize("n", [20, 200, 1000])
@pytest.mark.parametrize("overconfidence", [0, 0.03, 0.2])
@pytest.mark.parametrize("stated", [(0.5, 1), (0.8, 0.8), (0.99, 1)])
def test_the_ece_interval_covers_the_true_error_even_when_it_is_zero(n, overconfidence, stated):
    rng, runs = np.random.default_rng(n), 500
    confidence = rng.uniform(*stated, runs * n)
    grade = (rng.random(runs * n) < confidence - overconfidence) * 1.0
    _, low, high = calibration_error(np.repeat(range(runs), n), confidence, grade, np.full(runs, n), 10, 0.95)
    assert coverage((low, high), overconfidence) > 0.93
    if n == 1000 and overconfidence == 0.2:
        assert low.min() > 0.05 and high.max() < 0.3
