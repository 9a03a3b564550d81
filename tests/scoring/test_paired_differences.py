import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest

from kobo.scoring.paired_differences import brier_reach, mcnemar_interval, paired_interval, questions_needed

LEVEL = 0.95


def of_counts(wins, losses, n):
    return mcnemar_interval(np.repeat([1.0, -1, 0], [wins, losses, n - wins - losses]), np.arange(n), LEVEL)


def share_with_a_winner(intervals):
    return np.mean([low > 0 or high < 0 for low, high in intervals])


def grade_differences(rng, days, calls_a_day, luck=0.0, gap=0.0):
    """Each side has its own good and bad days, by up to `luck`."""
    day = np.repeat(np.arange(days), calls_a_day)
    a, b = (rng.random(len(day)) < 0.6 + lead + luck * rng.uniform(-1, 1, days)[day] for lead in (gap, 0))
    return a.astype(float) - b, day


def brier_interval(first, second, periods):
    return paired_interval(second - first, periods, LEVEL, brier_reach(first, second))


def test_the_interval_leaves_out_zero_exactly_when_mcnemars_test_rejects():
    for wins in range(16):
        for losses in range(min(wins, 5) + 1):
            low, high = of_counts(wins, losses, 20)
            assert (low > 0) == (wins > 0 and binomtest(wins, wins + losses).pvalue < 0.05)
            assert -1 <= low <= (wins - losses) / 20 <= high <= 1
            assert of_counts(losses, wins, 20) == (-high, -low)


def test_the_interval_agrees_with_drawing_from_its_definition():
    rng, draws = np.random.default_rng(0), 400_000
    low = np.quantile(rng.beta(48, 119, draws) * (2 * rng.beta(38, 11, draws) - 1), 0.025)
    high = np.quantile(rng.beta(49, 118, draws) * (2 * rng.beta(39, 10, draws) - 1), 0.975)
    assert of_counts(38, 10, 166) == pytest.approx((low, high), abs=0.001)


def test_sides_that_never_differed_might_yet():
    assert of_counts(0, 0, 100) == pytest.approx((-0.036, 0.036), abs=0.001)


def test_equal_sides_seldom_get_a_winner_when_a_days_calls_share_their_luck():
    rng = np.random.default_rng(0)
    logs = [grade_differences(rng, days=20, calls_a_day=20, luck=0.35) for _ in range(200)]
    assert share_with_a_winner(mcnemar_interval(gains, day, LEVEL) for gains, day in logs) <= 0.06
    singly = (mcnemar_interval(gains, np.arange(len(day)), LEVEL) for gains, day in logs[:60])
    assert share_with_a_winner(singly) > 0.15


@pytest.mark.parametrize(
    ("days", "calls_a_day", "luck"), [(30, 1, 0), (300, 1, 0), (60, 5, 1.4), (6, 50, 1.4)]
)
def test_equal_forecasters_seldom_get_a_winner(days, calls_a_day, luck):
    rng, day = np.random.default_rng(0), np.repeat(np.arange(days), calls_a_day)

    def interval():
        truth = rng.normal(-1, 1.3, len(day))
        happened = rng.random(len(day)) < expit(truth)
        errors = rng.normal(0, 0.5, (2, len(day))) + luck * rng.normal(size=(2, days))[:, day]
        return brier_interval(*(expit(truth + errors) - happened) ** 2, day)

    assert share_with_a_winner(interval() for _ in range(600)) <= 0.065


def test_a_quiet_spell_does_not_crown_the_forecaster_who_ignores_a_rare_event():
    # At a true chance of 5% these two are equally good, and 40 quiet days in a row are no surprise.
    low, high = brier_interval(np.full(40, 0.01**2), np.full(40, 0.09**2), np.arange(40))
    assert low < 0 < high


def test_the_order_of_independent_questions_changes_nothing():
    gains = np.random.default_rng(0).uniform(-1, 1, 200)
    in_order = paired_interval(np.sort(gains), np.arange(200), LEVEL, 1)
    assert paired_interval(gains, np.arange(200), LEVEL, 1) == pytest.approx(in_order)


def test_the_questions_needed_find_a_real_gap_about_four_times_in_five():
    # What a side that is right 70% of the time can expect on 100 questions, against one at 60%.
    n = 100 + questions_needed(100, 0.1, *of_counts(28, 18, 100), LEVEL)
    rng = np.random.default_rng(0)
    intervals = [mcnemar_interval(*grade_differences(rng, n, 1, gap=0.1), LEVEL) for _ in range(150)]
    assert 0.72 <= share_with_a_winner(intervals) <= 0.92
    assert np.mean([low <= 0.1 <= high for low, high in intervals]) >= 0.93
