import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from kobo.scoring.calibrators import (
    GRID,
    MISSING,
    brier_decomposition,
    fit_as_outcomes_arrive,
    fit_curve,
    slots,
)
from kobo.settings import CalibrationSettings


def test_temperature_divides_the_logit():
    calls = np.append(np.where((GRID > 0.05) & (GRID < 0.95), 1000.0, 0), 0)
    right = calls * np.append(expit(logit(GRID) / 2.5), 0)
    assert fit_curve("temperature", right, calls)[90] == pytest.approx(expit(logit(0.9) / 2.5), abs=0.002)


def test_the_calibrator_is_chosen_on_calls_that_came_after_its_fit():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 0.99, 5000)
    grade = rng.random(5000) < np.where(confidence > 0.8, 0.95, 0.3)
    moments = np.datetime64("2020", "us") + np.arange(5000).astype("timedelta64[h]")
    first, *_, last = fit_as_outcomes_arrive(
        moments, slots(confidence), grade, np.ones(5000), 10, CalibrationSettings()
    )
    # On its own data isotonic regression would always win.
    assert (first.calibrator, last.calibrator) == ("platt", "isotonic")
    assert last.curve[[70, 90, MISSING]] == pytest.approx([0.3, 0.95, grade.mean()], abs=0.04)


def test_the_triptych_papers_table_is_reproduced(real_data):
    log = pd.read_csv(real_data / "calls" / "solar_c1.csv")
    nine = ["ASSA", "CLIM120", "DAFFS", "GDAFFS", "MCEVOL", "MCSTAT", "NICT", "NOAA", "SIDC"]
    days = log.pivot(index="question", columns="agent", values="probability")[nine].dropna()
    flared = log.groupby("question")["outcome"].first()[days.index].astype(str).isin(["yes", "1"])
    assert len(days) == 577
    parts = brier_decomposition(days["NOAA"].to_numpy(), flared.to_numpy(float))
    assert np.round(parts, 3).tolist() == [0.144, 0.006, 0.073, 0.211]
