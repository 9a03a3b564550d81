"""Recalibrating a team's pooled forecasts by logistic regression, where that has clearly helped so far."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN
from kobo.scoring.forecasts.calibrators import refit_points
from kobo.scoring.forecasts.logistic import fit_logistic
from kobo.scoring.running_sums import FOREVER, MOMENT
from kobo.settings import Settings

_LEAST_PROBABILITY = 1e-4

POOL_FITS = Table(
    "pool_fits",
    "Each recalibration of a team's pool, and whether such fits had helped by then.",
    [
        TEAM_COLUMN,
        Column("is_two_sided", bool, "Whether the fit is for questions with two sides, or for all others."),
        Column("fitted_at", MOMENT, "When the fit was made, from the outcomes known by then."),
        Column("slope", float, "What the pooled log-odds are multiplied by."),
        Column("intercept", float, "What is then added to them."),
        Column(
            "has_helped", bool, "Whether earlier fits clearly beat the plain pool, so that this one is used."
        ),
    ],
    checks=Suite(required=["fitted_at", "slope", "intercept"], finite=["slope", "intercept"]),
    highlights=Highlights(order="fitted_at desc"),
)


@dataclass(frozen=True)
class PlainPool:
    """One team's pooled forecasts before recalibration."""

    # For each option: its question, and its probability.
    asked: np.ndarray
    probability: np.ndarray
    # For each question.
    is_two_sided: np.ndarray
    asked_at: np.ndarray


def fit_recalibrations(
    team: str, pool: PlainPool, truth: np.ndarray, known_at: np.ndarray, settings: Settings
) -> pd.DataFrame:
    """A team's rows of `pool_fits`. `truth` is by option, and `known_at` by question."""
    fits = [_fit_one_kind(pool, truth, known_at, kind, settings) for kind in (True, False)]
    return POOL_FITS.frame(pd.concat(fits, ignore_index=True).assign(team=team))


def recalibrated(pool: PlainPool, fits: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each option's probability under its team's `fits`, and for each question whether one was used."""
    fit = _fits_in_force(pool, fits)
    is_used = fit["has_helped"].to_numpy(bool)
    return np.where(is_used[pool.asked], _adjusted(pool, fit), pool.probability), is_used


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def _adjusted(pool: PlainPool, fit: pd.DataFrame) -> np.ndarray:
    """Apply each question's fit to its options, then normalise. The intercept favours the first side."""
    asked = pool.asked
    slope, intercept = (fit[name].to_numpy()[asked] for name in ("slope", "intercept"))
    sign = np.where(np.diff(asked, prepend=-1) > 0, 1, -1)
    sign = np.where(pool.is_two_sided[asked], sign, 1)
    chance = 1 / (1 + np.exp(-(slope * _log_odds(pool.probability) + sign * intercept)))
    return chance / np.bincount(asked, chance)[asked]


def _fits_in_force(pool: PlainPool, fits: pd.DataFrame) -> pd.DataFrame:
    """For each question, the last fit made before it was asked, or a fit that changes nothing."""
    row = np.full(len(pool.asked_at), -1)
    for kind, rows in fits.groupby("is_two_sided").indices.items():
        earlier = np.searchsorted(fits["fitted_at"].to_numpy(MOMENT)[rows], pool.asked_at)
        row = np.where(pool.is_two_sided == kind, np.append(rows, -1)[earlier - 1], row)
    neutral = {"slope": 1.0, "intercept": 0.0, "has_helped": False}
    return pd.DataFrame({name: np.append(fits[name], value)[row] for name, value in neutral.items()})


def _fit_one_kind(
    pool: PlainPool, truth: np.ndarray, known_at: np.ndarray, is_two_sided: bool, settings: Settings
) -> pd.DataFrame:
    """Refit the recalibration as questions of this kind settle.

    A fit is marked for use only if the fits before it clearly beat the plain pool.
    """
    asked, pooled, is_of_kind = pool.asked, pool.probability, pool.is_two_sided == is_two_sided
    settled = np.flatnonzero(is_of_kind & (known_at < FOREVER))
    settled = settled[np.argsort(known_at[settled], kind="stable")]
    is_used = is_of_kind[asked] & ((np.diff(asked, prepend=-1) > 0) | (not is_two_sided))
    points = refit_points(known_at[settled], settings.pooling.min_questions, settings.calibration)
    last = np.fromiter(points, int) - 1
    fitted_at = known_at[settled[last]]
    log_odds, slot = np.unique(_log_odds(pooled).round(1), return_inverse=True)
    # Each option enters the first fit that is not before its outcome, and all that follow.
    cell = (np.searchsorted(fitted_at, known_at)[asked] * len(log_odds) + slot)[is_used]
    right, wrong = (
        np.bincount(cell, each[is_used], (len(last) + 1) * len(log_odds))
        .reshape(-1, len(log_odds))[:-1]
        .cumsum(axis=0)
        for each in (truth, 1 - truth)
    )
    slope, intercept = fit_logistic(log_odds, right, wrong, has_intercept=True)
    columns = {"fitted_at": fitted_at, "slope": np.maximum(slope, 0.1), "intercept": intercept}
    fits = pd.DataFrame(columns).assign(is_two_sided=is_two_sided, has_helped=False)
    adjusted = _adjusted(pool, _fits_in_force(pool, fits))
    gains = np.bincount(asked, (pooled - truth) ** 2 - (adjusted - truth) ** 2)[settled]
    return fits.assign(has_helped=np.cumsum(gains)[last] > np.sqrt(np.cumsum(gains**2)[last]) + 1e-9)
