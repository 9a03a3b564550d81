"""Each agent's calibrators through time, and reading a call's calibrated confidence from them."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from kobo.results.frames import typed_frame
from kobo.scoring.calibrators import UNCALIBRATED, fit_as_outcomes_arrive, read_curves, slots
from kobo.scoring.running import MOMENT
from kobo.settings import CalibrationSettings, Settings

# Stands for every agent, or every domain, since neither can have an empty name.
ANY = ""
_SCOPES = ((), ("agent",), ("domain",), ("agent", "domain"))
_COLUMNS = {
    "agent": "str",
    "domain": "str",
    "fitted_at": MOMENT,
    "observations": float,
    "trust": float,
    "calibrator": "str",
    "curve": object,
}


def domain_of(rows: pd.DataFrame) -> pd.Series:
    """In one spelling, and empty where there is none."""
    return rows["domain"].astype("str").str.lower().fillna(ANY)


def fit_calibrators(graded_call_versions: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Every fit so far: for the team, for each agent, for each domain, and for an agent in a domain.

    A promotion's settings make the fits from its date on, so that it changes no earlier call.
    """
    eras = [(settings.changed(era.values).calibration, era.until) for era in settings.promoted.earlier]
    fits_under = cache(lambda rules: _fit_every_scope(graded_call_versions, rules))
    parts, since = [], None
    for rules, until in [*eras, (settings.calibration, None)]:
        fits = fits_under(rules)
        if until:
            fits = fits[fits["fitted_at"] < until]
        if since:
            fits = fits.assign(fitted_at=fits["fitted_at"].clip(lower=since))
        parts.append(fits.drop_duplicates(["agent", "domain", "fitted_at"], keep="last"))
        since = until
    return pd.concat(parts, ignore_index=True)


def _fit_every_scope(graded_call_versions: pd.DataFrame, settings: CalibrationSettings) -> pd.DataFrame:
    calls = graded_call_versions[["agent", "grade"]].assign(
        domain=domain_of(graded_call_versions), slot=slots(graded_call_versions["confidence"].to_numpy(float))
    )
    share = graded_call_versions["share"]
    events = pd.concat(
        [
            calls.assign(moment=graded_call_versions["counts_from"], weight=share),
            calls.assign(moment=graded_call_versions["counts_until"], weight=-share).dropna(subset="moment"),
        ]
    ).sort_values("moment", kind="stable")
    columns = [
        events["moment"].to_numpy(MOMENT),
        *(events[name].to_numpy() for name in ("slot", "grade", "weight")),
    ]
    rows = []
    for scope in _SCOPES:
        keys = events[["agent", "domain"]].assign(
            **{name: ANY for name in ("agent", "domain") if name not in scope}
        )
        for (agent, domain), places in keys.groupby(["agent", "domain"]).indices.items():
            if "domain" in scope and domain == ANY:
                continue
            first = settings.min_domain_calls if "domain" in scope else settings.min_calls
            moments, slot, grade, weight = (column[places] for column in columns)
            fits = fit_as_outcomes_arrive(moments, slot, grade, weight, first, settings)
            rows += [{"agent": agent, "domain": domain, **vars(fit)} for fit in fits]
    table = typed_frame(rows, _COLUMNS)
    return table.assign(trust=table["observations"] / (table["observations"] + settings.prior_calls))


class Calibrators:
    def __init__(self, fits: pd.DataFrame) -> None:
        # The last row serves where there is no fit yet.
        self._curves = np.array([*fits["curve"], UNCALIBRATED])
        self._trust = np.append(fits["trust"], 0)
        self._fitted_at = fits["fitted_at"].to_numpy(MOMENT)
        self._rows_of = fits.groupby(["agent", "domain"]).indices

    def calibrate(self, calls: pd.DataFrame) -> np.ndarray:
        """For rows with agent, domain, confidence and made_at, from fits made before each."""
        confidence, made_at = calls["confidence"].to_numpy(float), calls["made_at"].to_numpy(MOMENT)
        fits = np.full((len(_SCOPES), len(calls)), -1)
        for (agent, domain), places in calls.groupby([calls["agent"], domain_of(calls)]).indices.items():
            scopes = [(ANY, ANY), (agent, ANY), *([(ANY, domain), (agent, domain)] if domain else [])]
            for level, scope in enumerate(scopes):
                if (rows := self._rows_of.get(scope)) is not None:
                    fits[level, places] = np.append(rows, -1)[
                        np.searchsorted(self._fitted_at[rows], made_at[places]) - 1
                    ]

        def shrunk(rows: np.ndarray, toward: np.ndarray) -> np.ndarray:
            trust = self._trust[rows]
            return trust * read_curves(self._curves, rows, confidence) + (1 - trust) * toward

        team = shrunk(fits[0], read_curves(self._curves, np.full(len(calls), -1), confidence))
        by_agent, by_domain = shrunk(fits[1], team), shrunk(fits[2], team)
        return shrunk(fits[3], expit(logit(by_agent) + logit(by_domain) - logit(team)))
