import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from kobo.scoring.forecasts.calibrators import (
    GRID,
    MISSING,
    Events,
    brier_decomposition,
    fit_as_outcomes_arrive,
    fit_curves,
    slots,
)
from kobo.scoring.forecasts.logistic import fit_logistic
from kobo.settings import CalibrationSettings


def test_temperature_divides_the_logit():
    calls = np.append(np.where((GRID > 0.05) & (GRID < 0.95), 1000.0, 0), 0)
    right = calls * np.append(expit(logit(GRID) / 2.5), 0)
    assert fit_curves("temperature", right[None], calls[None])[0, 90] == pytest.approx(
        expit(logit(0.9) / 2.5), abs=0.002
    )


def test_the_calibrator_is_chosen_on_calls_that_came_after_its_fit():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 0.99, 5000)
    grade = rng.random(5000) < np.where(confidence > 0.8, 0.95, 0.3)
    moments = np.datetime64("2020", "us") + np.arange(5000).astype("timedelta64[h]")
    events = Events(moments, slots(confidence), grade, np.ones(5000))
    fits = fit_as_outcomes_arrive([events, events], 10, CalibrationSettings())
    for record in (0, 1):
        first, *_, last = np.flatnonzero(fits.record == record)
        # On its own data isotonic regression would always win.
        assert fits.calibrator[[first, last]].tolist() == ["platt", "isotonic"]
        assert fits.curve[last, [70, 90, MISSING]] == pytest.approx([0.3, 0.95, grade.mean()], abs=0.04)


@pytest.mark.parametrize("has_intercept", [True, False])
def test_logistic_fits_agree_with_scikit_learn_on_thin_huge_and_separable_records(has_intercept):
    rng, logits = np.random.default_rng(0), np.linspace(-9, 9, 30)
    calls = rng.poisson(10.0 ** rng.integers(-1, 6, (60, 1)), (60, 30)) * (rng.random((60, 30)) < 0.4)
    calls[:, -1] += 1
    right = rng.binomial(
        calls, expit(rng.choice([0, 1, -2, 50], (60, 1)) * logits + rng.normal(0, 4, (60, 1)))
    )
    ours = np.transpose(fit_logistic(logits, right, calls - right, has_intercept))
    for fitted, hits, misses in zip(ours, right, calls - right, strict=True):
        ones = hits * (1 - 1 / (hits.sum() + 2)) + misses / (misses.sum() + 2)
        model = LogisticRegression(fit_intercept=has_intercept, solver="newton-cholesky", tol=1e-12)
        model.fit(np.tile(logits, 2)[:, None], np.repeat([1, 0], 30), np.append(ones, hits + misses - ones))
        assert fitted == pytest.approx([model.coef_[0, 0], model.intercept_[0]], abs=1e-4)


def test_the_triptych_papers_table_is_reproduced(real_data):
    log = pd.read_csv(real_data / "calls" / "solar_c1.csv")
    nine = ["ASSA", "CLIM120", "DAFFS", "GDAFFS", "MCEVOL", "MCSTAT", "NICT", "NOAA", "SIDC"]
    days = log.pivot(index="question", columns="agent", values="probability")[nine].dropna()
    flared = log.groupby("question")["outcome"].first()[days.index].astype(str).isin(["yes", "1"])
    assert len(days) == 577
    parts = brier_decomposition(days["NOAA"].to_numpy(), flared.to_numpy(float))
    assert np.round(parts, 3).tolist() == [0.144, 0.006, 0.073, 0.211]
