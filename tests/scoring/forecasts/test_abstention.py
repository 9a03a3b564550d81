import numpy as np
import pandas as pd
import pytest
from mapie.risk_control import BinaryClassificationController
from scipy.stats import binom

from kobo.scoring.forecasts.abstention import THRESHOLDS, certify, has_drifted, tally
from kobo.settings import AbstentionSettings

SETTINGS = AbstentionSettings()


def record_of(calibrated, error, question=None, start=0, moments=1):
    question = np.arange(len(error)) if question is None else question
    calls = {"question": question, "calibrated": calibrated, "error": error * 1.0, "share": 1.0}
    return tally(pd.DataFrame(calls | {"start": start, "stop": moments}), moments)


def threshold_of(*calls, alpha=0.05):
    place = certify(record_of(*calls), alpha, SETTINGS)[0]
    return THRESHOLDS[place] if place >= 0 else None


@pytest.mark.parametrize("seed", range(4))
def test_it_certifies_what_mapie_does_on_independent_calls(seed):
    rng = np.random.default_rng(seed)
    chance = rng.uniform(0.7, 1, 4000)
    is_right = rng.random(4000) < chance
    tested = np.array([each for each in THRESHOLDS if (chance >= each).sum() >= SETTINGS.min_questions])
    mapie = BinaryClassificationController(
        lambda x: np.column_stack([1 - x[:, 0], x[:, 0]]),
        "precision",
        target_level=0.95,
        confidence_level=0.9,
        list_predict_params=tested[::-1],
        fwer_method="fixed_sequence",
    ).calibrate(chance[:, None], is_right.astype(int))
    ours, theirs = threshold_of(chance, ~is_right), mapie.valid_predict_params.min()
    # MAPIE's Hoeffding-Bentkus p-value is a little more cautious than the exact binomial one.
    assert theirs - 0.0201 <= ours <= theirs + 1e-9


@pytest.mark.parametrize("agents", [1, 8])
def test_the_bound_fails_at_most_one_time_in_ten_even_when_calls_fail_together(agents):
    rng, trials, failures, certified = np.random.default_rng(0), 150, 0, 0
    for _ in range(trials):
        chance = rng.uniform(0.8, 1, 1200)
        error = rng.random(1200) > chance
        threshold = threshold_of(*(np.repeat(each, agents) for each in (chance, error, np.arange(1200))))
        certified += threshold is not None
        # Above a threshold t, the true error is (1 - t) / 2.
        failures += threshold is not None and (1 - threshold) / 2 > 0.05 + 1e-9
    assert certified > trials / 2
    assert failures <= binom.ppf(0.95, trials, 0.1)


def test_copies_of_a_call_certify_nothing_that_one_would_not():
    error = np.arange(120) < 4
    assert threshold_of(np.full(120, 0.97), error) is None
    assert threshold_of(np.full(1200, 0.97), np.repeat(error, 10), np.repeat(np.arange(120), 10)) is None
    assert threshold_of(np.full(1200, 0.97), np.repeat(error, 10)) is not None


def test_a_run_of_errors_after_a_long_good_record_is_drift():
    error = np.append(np.arange(3000) % 100 == 0, np.arange(100) % 4 == 0)
    record = record_of(np.full(3100, 0.99), error, start=np.arange(3100) // 100, moments=31)
    certified = certify(record, 0.05, SETTINGS)
    assert certified[-1] >= 0
    assert np.flatnonzero(has_drifted(record, certified, 0.05, SETTINGS)).tolist() == [30]
