"""The bound on the error of a team's answers, by simulation."""

import numpy as np
import pytest
from scipy.stats import binomtest

from kobo.scoring.forecasts.team_certificate import AnswerRecord
from kobo.scoring.forecasts.timeline import Timeline
from kobo.settings import AbstentionSettings

RUNS, ALPHA = 200, 0.1


def threshold_of(probability, error):
    order = np.arange(len(error))
    record = AnswerRecord(
        probability, error * 1.0, np.ones(len(error)), Timeline(order, order), AbstentionSettings()
    )
    return record.certificate(ALPHA).thresholds[-1]


@pytest.mark.slow
@pytest.mark.parametrize("overconfidence", [0, 0.04])
def test_the_bound_holds_nine_times_in_ten(overconfidence):
    """Probabilities are even from 0.7 to 1, so the true error above a threshold is known exactly."""
    rng, thresholds = np.random.default_rng(1), np.empty(RUNS)
    for run in range(RUNS):
        probability = rng.uniform(0.7, 1, 600)
        thresholds[run] = threshold_of(probability, rng.random(600) > probability - overconfidence)
    true_error = (1 - np.maximum(thresholds, 0.7)) / 2 + overconfidence
    assert np.mean(true_error > ALPHA + 1e-9) <= 0.1
    # A rule that never certifies would pass too.
    assert np.mean(~np.isnan(thresholds)) > (0.2 if overconfidence else 0.9)


def test_a_team_that_is_just_too_often_wrong_is_certified_no_more_than_one_time_in_ten():
    rng = np.random.default_rng(2)
    found = [threshold_of(rng.uniform(0.9, 1, 300), rng.random(300) < ALPHA + 1e-3) for _ in range(RUNS)]
    assert binomtest(int(np.sum(~np.isnan(found))), RUNS, 0.1, "greater").pvalue > 0.05


def test_a_handful_of_answers_certifies_nothing_and_lowers_no_threshold():
    assert np.isnan(threshold_of(np.full(60, 0.99), np.zeros(60)))
    probability = np.append(np.full(300, 0.97), [0.8, 0.7, 0.6])
    assert threshold_of(probability, np.zeros(303)) == 0.97


def test_a_doubtful_answer_never_stands_however_much_room_the_bound_has():
    probability = np.tile([0.99] * 9 + [0.55], 100)
    assert threshold_of(probability, np.zeros(1000)) == 0.99
