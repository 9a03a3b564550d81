"""The table of calibration curves through time, and applying them to a call's stated confidence."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache, lru_cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from kobo.results.expectations import Suite
from kobo.results.grouping import Coded, coded, rows_by
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN
from kobo.scoring.forecasts.calibrators import (
    UNCALIBRATED,
    Events,
    curve_reader,
    fit_as_outcomes_arrive,
    slots,
)
from kobo.scoring.running_sums import MOMENT, as_ticks, places_among
from kobo.settings import CalibrationSettings, Settings

# The empty name stands for every agent or every domain, since no real one can have it.
ANY = ""
_SCOPES = (("team",), ("team", "agent"), ("team", "domain"), ("team", "agent", "domain"))
_KEY = ["team", "agent", "domain"]

CALIBRATORS = Table(
    "calibrators",
    "Every curve fitted so far from stated confidence to the chance of being right.",
    [
        TEAM_COLUMN,
        Column("agent", "str", "The agent whose calls were fitted, or empty for the whole team."),
        Column("domain", "str", "The domain whose calls were fitted, or empty for all domains."),
        Column("fitted_at", MOMENT, "When the fit was made, from the grades known by then."),
        Column("observations", float, "How many independent observations it rests on."),
        Column(
            "trust",
            float,
            "The curve's weight against the curve of the wider scope, toward which it shrinks.",
        ),
        Column("calibrator", "str", "The kind of curve that was fitted."),
        Column(
            "curve",
            list,
            "The calibrated chance at each percent of stated confidence, and where none is stated.",
        ),
    ],
    checks=Suite(required=["team", "fitted_at", "calibrator"], shares=["trust"]),
    highlights=Highlights(order="fitted_at desc, agent"),
)


def coded_domains(rows: pd.DataFrame) -> Coded:
    """Each row's domain in lower case, encoded for grouping. A missing domain becomes `ANY`."""
    codes, spellings = pd.factorize(rows["domain"])
    return coded(pd.Series([*spellings, ANY], dtype="str").str.lower()).at(codes)


def _coded_teams(agents: Coded, team_by_agent: Mapping[str, str], otherwise: str = ANY) -> Coded:
    teams = [team_by_agent.get(agent, otherwise) for agent in agents.names]
    return coded(pd.Series(teams, dtype="str")).at(agents.codes)


def fit_calibrators(
    graded_call_versions: pd.DataFrame, team_by_agent: Mapping[str, str], settings: Settings
) -> pd.DataFrame:
    """Every fit so far: for each team and each agent, overall and in each domain.

    A promotion's settings make the fits from its date on, so that it changes no earlier call.
    """
    eras = [(settings.changed(era.values).calibration, era.until) for era in settings.promoted.earlier]
    fits_under = cache(lambda rules: _fit_every_scope(graded_call_versions, team_by_agent, rules))
    parts, since = [], None
    for rules, until in [*eras, (settings.calibration, None)]:
        fits = fits_under(rules)
        if until:
            fits = fits[fits["fitted_at"] < until]
        if since:
            fits = fits.assign(fitted_at=fits["fitted_at"].clip(lower=since))
        parts.append(fits.drop_duplicates([*_KEY, "fitted_at"], keep="last"))
        since = until
    return pd.concat(parts, ignore_index=True)


def _fit_every_scope(
    versions: pd.DataFrame, team_by_agent: Mapping[str, str], settings: CalibrationSettings
) -> pd.DataFrame:
    until, share = versions["counts_until"].to_numpy(MOMENT), versions["share"].to_numpy(float)
    ended = np.flatnonzero(~np.isnat(until))
    moments = np.append(versions["counts_from"].to_numpy(MOMENT), until[ended])
    order = np.argsort(as_ticks(moments), kind="stable")
    rows = np.append(np.arange(len(versions)), ended)[order]
    events = Events(
        moments[order],
        slots(versions["confidence"].to_numpy(float))[rows],
        versions["grade"].to_numpy(float)[rows],
        np.append(share, -share[ended])[order],
    )
    agents = coded(versions["agent"])
    names = {"team": _coded_teams(agents, team_by_agent), "agent": agents, "domain": coded_domains(versions)}
    everyone = Coded(np.zeros(len(rows), int), [ANY])
    parts = [CALIBRATORS.frame([])]
    for scope in _SCOPES:
        keys = [each.at(rows) if name in scope else everyone for name, each in names.items()]
        groups = {key: at for key, at in rows_by(*keys).items() if "domain" not in scope or key[-1] != ANY}
        if groups:
            records = [Events(*(column[places] for column in events)) for places in groups.values()]
            first = settings.min_domain_calls if "domain" in scope else settings.min_calls
            fits = fit_as_outcomes_arrive(records, first, settings)
            scopes = dict(zip(_KEY, np.array(list(groups), object)[fits.record].T, strict=True))
            columns = vars(fits) | scopes | {"curve": pd.Series(list(fits.curve))}
            parts.append(CALIBRATORS.frame(columns))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(trust=table["observations"] / (table["observations"] + settings.prior_calls))


class Calibrators:
    """The `calibrators` table, indexed to find the curves that were in force for a call."""

    def __init__(self, fits: pd.DataFrame, team_by_agent: Mapping[str, str]) -> None:
        # The last row serves where there is no fit yet.
        self._curves = np.array([*fits["curve"], UNCALIBRATED])
        self._trust = np.append(fits["trust"], 0)
        self._fitted_at = fits["fitted_at"].to_numpy(MOMENT)
        self._rows_of = fits.groupby(_KEY).indices
        self._team_by_agent = team_by_agent
        self._after_all_fits = self._fitted_at.max(initial=np.datetime64(0, "us")) + np.timedelta64(1, "us")
        self._fits_at = lru_cache(2**12)(
            lambda agent, domain, moment: self._fits_in_force(agent, domain, np.array([moment], MOMENT))
        )
        fitted_teams = fits["team"].unique()
        self._team_of_newcomers = fitted_teams[0] if len(fitted_teams) == 1 else ANY

    def teams_of(self, calls: pd.DataFrame) -> Coded:
        """The team whose record judges each call.

        An agent that is in no team yet is judged by the one team that has a record, or by none if several do.
        """
        return _coded_teams(coded(calls["agent"]), self._team_by_agent, self._team_of_newcomers)

    def team_of(self, agent: str) -> str:
        return self._team_by_agent.get(agent, self._team_of_newcomers)

    def calibrate(self, calls: pd.DataFrame) -> np.ndarray:
        """Each call's calibrated confidence, using only the fits that were made before it.

        `calls` has agent, domain, confidence and made_at. The curve of a narrow scope, such as an agent in
        one domain, is shrunk toward those of the wider scopes.
        """
        confidence, made_at = calls["confidence"].to_numpy(float), calls["made_at"].to_numpy(MOMENT)
        fits = np.full((len(_SCOPES), len(calls)), -1)
        for (agent, domain), places in rows_by(coded(calls["agent"]), coded_domains(calls)).items():
            fits[:, places] = self._fits_in_force(agent, domain, made_at[places])
        return self._read(fits, confidence)

    def calibrate_at(
        self, moment: datetime, agents: Sequence[str], domain: str, confidence: np.ndarray
    ) -> np.ndarray:
        """The same for a few calls made together in one domain, which is given in lower case."""
        # Once every fit has been made, all moments are alike, which lets the look-ups be kept.
        until = min(np.datetime64(moment, "us"), self._after_all_fits)
        return self._read(np.hstack([self._fits_at(each, domain, until) for each in agents]), confidence)

    def _fits_in_force(self, agent: str, domain: str, moments: np.ndarray) -> np.ndarray:
        """For each of `_SCOPES` and each moment, the row of the last fit before it, or -1."""
        fits, team = np.full((len(_SCOPES), len(moments)), -1), self.team_of(agent)
        scopes = [(ANY, ANY), (agent, ANY), *([(ANY, domain), (agent, domain)] if domain else [])]
        for level, scope in enumerate(scopes):
            if (rows := self._rows_of.get((team, *scope))) is not None:
                earlier = places_among(self._fitted_at[rows], moments)
                fits[level] = np.where(earlier, rows[earlier - 1], -1)
        return fits

    def _read(self, fits: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        read = curve_reader(self._curves, confidence)

        def shrunk(rows: np.ndarray, toward: np.ndarray) -> np.ndarray:
            trust = self._trust[rows]
            return trust * read(rows) + (1 - trust) * toward

        team = shrunk(fits[0], read(np.array(len(self._curves) - 1)))
        by_agent, by_domain = shrunk(fits[1], team), shrunk(fits[2], team)
        return shrunk(fits[3], expit(logit(by_agent) + logit(by_domain) - logit(team)))
