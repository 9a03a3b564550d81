"""Computing any agent's credibility at any moment, from the warehouse's frames or from a snapshot."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from datetime import datetime
from functools import cache, partial
from typing import get_args

import numpy as np
import pandas as pd

from kobo.base.errors import KoboError, unknown_name
from kobo.importers.files.cell_text import cell_text
from kobo.market.regimes import RegimeTimeline, relabelled
from kobo.records.context import CONTEXT_DIMENSIONS, dimension_name, mistyped_dimension, tag_name
from kobo.results.credibility.adaptive_fits import stored_model
from kobo.results.credibility.fingerprints import Fingerprints
from kobo.results.credibility.track_records import (
    StoredTracks,
    Tracks,
    as_reviews,
    label_of,
)
from kobo.results.grouping import coded, rows_by
from kobo.results.teams import members_by_team, stored_teams, team_by_agent
from kobo.scoring.credibility.adaptive import adaptive_scores
from kobo.scoring.credibility.adaptive_fit import EDGE, QUESTIONS, TeamModel, learn_team
from kobo.scoring.credibility.simple_and_multi_factor import multi_factor_scores, simple_scores
from kobo.scoring.credibility.team_level import split_grades
from kobo.scoring.credibility.track_records import Credibility, Scores, TrackRecord
from kobo.scoring.memo import NO_MEMO, Memo, hashed
from kobo.scoring.running_sums import MOMENT, as_ticks
from kobo.settings import Method, Settings
from kobo.warehouse.snapshot import Snapshot

METHODS: tuple[str, ...] = get_args(Method)
SCORER_TABLES = ("graded_call_versions", "review_versions", "regime_versions", "teams")
_INSTANT = np.timedelta64(1, "us")
RowsOfAgent = Callable[[str], pd.DataFrame]


class Scorer:
    """Computes credibility on demand, and reads an agent's rows only when they are first needed.

    Its moments are naive datetimes in UTC. An era is a span between two promotions of tuned settings.
    """

    def __init__(
        self,
        track_of: Callable[[str], TrackRecord],
        reviews_of: RowsOfAgent,
        model_of: Callable[[str], TeamModel | None],
        everyone: Callable[[], tuple[pd.DataFrame, pd.DataFrame]],
        regime_versions: pd.DataFrame,
        teams: pd.DataFrame,
        settings: Settings,
    ) -> None:
        self.settings = settings
        self._teams = teams
        self.team_by_agent = team_by_agent(teams)
        self.teams = members_by_team(teams)
        self._everyone, self._regime_versions = cache(everyone), regime_versions
        self._era_ends = np.array([era.until for era in settings.promoted.earlier], MOMENT)
        self._of_era = cache(lambda era: self.under(settings.changed(settings.promoted.earlier[era].values)))
        self.regimes = RegimeTimeline(regime_versions)
        self.track = cache(track_of)
        self.reviews = cache(lambda agent: as_reviews(reviews_of(agent)))
        self._model_of = cache(model_of)
        self._ease_and_edge = cache(self._split_grades)
        self.memo = NO_MEMO
        self._fingerprints = cache(lambda: Fingerprints(*self._everyone(), regime_versions))
        self._basis_of = cache(lambda team: hashed([self.teams.get(team), settings.model_dump_json()]))

    @classmethod
    def of_frames(
        cls,
        calls: pd.DataFrame,
        reviews: pd.DataFrame,
        regimes: pd.DataFrame,
        teams: pd.DataFrame,
        settings: Settings,
    ) -> "Scorer":
        """A scorer over the tables that `SCORER_TABLES` names, in that order."""
        tracks, members = cache(lambda: Tracks(calls)), members_by_team(teams)

        def learn(team: str) -> TeamModel | None:
            track = tracks().of_team(members[team])
            return learn_team(track, settings.adaptive) if len(track.grade) else None

        return cls(
            lambda agent: tracks().of_agent(agent),
            _by_agent(reviews),
            learn,
            lambda: (calls, reviews),
            regimes,
            teams,
            settings,
        )

    @classmethod
    def of_snapshot(
        cls,
        snapshot: Snapshot,
        tracks: StoredTracks | None = None,
        model_of: Callable[[str], TeamModel | None] | None = None,
        settings: Settings | None = None,
    ) -> "Scorer":
        """A scorer over published results, by default with the models and the settings that they hold."""
        return cls(
            tracks or StoredTracks(snapshot),
            lambda agent: snapshot.table("review_versions", agent=agent),
            model_of or (lambda team: stored_model(snapshot, team)),
            lambda: (snapshot.table("graded_call_versions"), snapshot.table("review_versions")),
            snapshot.table("regime_versions"),
            stored_teams(snapshot),
            settings or snapshot.settings,
        )

    def under(self, settings: Settings) -> "Scorer":
        """A scorer of the same calls and reviews that uses other settings."""
        (calls, reviews), regimes = self._everyone(), self._regime_versions
        if settings.regimes != self.settings.regimes:
            regimes = relabelled(regimes, settings.regimes)
            calls = calls.assign(regime=RegimeTimeline(regimes).at(calls["made_at"].to_numpy(MOMENT)))
        return Scorer.of_frames(calls, reviews, regimes, self._teams, settings)

    def with_memo(self, memo: Memo) -> "Scorer":
        """The same scorer, which takes from the memo the scores of moments whose past has not changed."""
        scorer = copy(self)
        scorer.memo = memo
        return scorer

    def team_of(self, agent: str) -> str | None:
        """The name of the agent's team, or None for an agent with no call or review."""
        return self.team_by_agent.get(agent)

    def teammates(self, agent: str) -> list[str]:
        """The agent's whole team in order of name, itself included."""
        team = self.team_of(agent)
        return [agent] if team is None else list(self.teams[team])

    def team_model(self, agent: str) -> TeamModel | None:
        """What the adaptive method has learned of the agent's team, or None while no member has a grade."""
        team = self.team_of(agent)
        return None if team is None else self._model_of(team)

    def team_models(self) -> dict[str, TeamModel]:
        """The model of every team that has one, by the team's name."""
        return {team: model for team in self.teams if (model := self._model_of(team))}

    def scores(
        self,
        agent: str,
        moments: np.ndarray,
        context: Mapping[str, object] | None = None,
        method: str | None = None,
    ) -> Scores:
        """Credibility at each of one or more ascending moments, under the settings promoted by then."""
        spans = np.split(moments, np.searchsorted(moments, self._era_ends))
        return _joined(
            [self._in_force_at(span[0])._scores(agent, span, context, method) for span in spans if len(span)]
        )

    def for_weights(self, agent: str, moments: np.ndarray, context: Mapping[str, object]) -> np.ndarray:
        """A row for each moment: credibility, and the same had its questions been as hard as teammates'.

        In the second, an agent that takes only easy questions, or fails on the hard ones, gains nothing.
        """
        scores = self.scores(agent, moments, context)
        steps = (
            scores.steps if QUESTIONS in scores.steps else self.scores(agent, moments, None, "adaptive").steps
        )
        return np.column_stack([scores.score, np.clip(scores.score - (steps[QUESTIONS] - steps[EDGE]), 0, 1)])

    def history(self, agent: str, moments: np.ndarray, method: str | None = None) -> np.ndarray:
        """A row for each ascending moment: score, low, high and n."""

        def compute(moments: np.ndarray) -> np.ndarray:
            scores = self.scores(agent, moments, method=method)
            return np.column_stack([scores.score, scores.low, scores.high, scores.n])

        return self._remembered(agent, ["history", method], moments, compute)

    def just_before(self, calls: pd.DataFrame) -> np.ndarray:
        """For each call, its agent's credibility just before it was made."""
        credibility = np.empty(len(calls))
        for (agent,), rows in rows_by(coded(calls["agent"])).items():
            moments, which = _instants_before(calls, rows)
            credibility[rows] = self.history(agent, moments)[which, 0]
        return credibility

    def weights_just_before(self, calls: pd.DataFrame) -> np.ndarray:
        """For each call, its row of `for_weights` just before it was made, in its `context`."""
        credibility = np.empty((len(calls), 2))
        for (agent, context), rows in rows_by(coded(calls["agent"]), coded(calls["context"])).items():
            moments, which = _instants_before(calls, rows)
            compute = partial(self.for_weights, agent, context=json.loads(context))
            credibility[rows] = self._remembered(agent, ["weights", context], moments, compute)[which]
        return credibility

    def _remembered(
        self, agent: str, what: list[object], moments: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        return self.memo.rows(
            [*what, agent, self._basis_of(self.team_of(agent))],
            lambda: self._fingerprints().at(moments),
            lambda places: compute(moments[places]),
        )

    def _split_grades(self, agent: str) -> tuple[np.ndarray, np.ndarray] | None:
        team = self.team_model(agent)
        return split_grades(self.track(agent), team.level) if team else None

    def _in_force_at(self, moment: np.datetime64) -> "Scorer":
        """The scorer that has the settings which were in force at this moment."""
        era = int(np.searchsorted(self._era_ends, moment, side="right"))
        return self if era == len(self._era_ends) else self._of_era(era)

    def _scores(
        self, agent: str, moments: np.ndarray, context: Mapping[str, object] | None, method: str | None
    ) -> Scores:
        asked = {label_of(name): value for name, value in checked_context(context).items()}
        track = self.track(agent)
        if self.method(method) == "simple":
            return simple_scores(track, moments, self.settings)
        regimes = self.regimes.at(moments)
        if self.method(method) == "adaptive":
            team, split = self.team_model(agent), self._ease_and_edge(agent)
            return adaptive_scores(track, team, split, moments, regimes, asked, self.settings)
        rules = self.settings.credibility
        half_life_days = rules.agent_half_life_days.get(agent, rules.half_life_days)
        return multi_factor_scores(
            track, self.reviews(agent), moments, regimes, asked, half_life_days, self.settings
        )

    def credibility(
        self,
        agent: str,
        as_of: datetime,
        context: Mapping[str, object] | None = None,
        method: str | None = None,
    ) -> Credibility:
        """One agent's credibility at one moment, with its interval and the steps that led to it."""
        self.check_names(context)
        method = self._in_force_at(np.datetime64(as_of, "us")).method(method)
        scores = self.scores(agent, np.array([as_of], MOMENT), context, method)
        if not scores.n[0]:
            return Credibility(agent, method)
        return Credibility(
            agent=agent,
            method=method,
            score=float(scores.score[0]),
            low=float(scores.low[0]),
            high=float(scores.high[0]),
            n=int(scores.n[0]),
            effective_n=float(scores.effective_n[0]),
            doubtful=int(scores.doubtful[0]),
            steps={name: float(values[0]) for name, values in scores.steps.items()},
        )

    def check_names(self, context: Mapping[str, object] | None) -> None:
        """Refuse a context name that looks like a mistyped dimension, unless a graded call has that tag."""
        for name in checked_context(context).keys() - CONTEXT_DIMENSIONS:
            models = self.team_models().values() if mistyped_dimension(name) else []
            if models and not any(label_of(name) in model.effects for model in models):
                raise unknown_name("dimension of context", name, CONTEXT_DIMENSIONS)

    def unseen(self, context: Mapping[str, object] | None, agents: Sequence[str]) -> Iterator[str]:
        """Yield each name=value of the context that no graded call of these agents has."""
        for name, value in checked_context(context).items():
            if not any(
                value.casefold() in self.track(each).labelled(label_of(name)).code_of for each in agents
            ):
                yield f"{name}={value}"

    def team_level(self, agent: str, moments: np.ndarray) -> np.ndarray:
        """The recent accuracy of the agent's team at each moment, or NaN before it had a grade."""
        if (team := self.team_model(agent)) is None:
            return np.full(len(moments), np.nan)
        return np.where(
            moments < team.level.valid_from[0], np.nan, team.level.level[team.level.place(moments)]
        )

    def method(self, name: str | None) -> str:
        """Check a method's name. None stands for the method in the settings."""
        if name is not None and name not in METHODS:
            raise unknown_name("method", name, METHODS)
        return name or self.settings.credibility.method


def checked_context(context: Mapping[str, object] | None) -> dict[str, str]:
    """A user's context with standard names and text values. Empty values are dropped."""
    if not isinstance(context, Mapping | None):
        raise KoboError(f'A context is a mapping such as {{"domain": "law"}}, not {context!r}.')
    checked = {}
    for name, value in (context or {}).items():
        if not (known := dimension_name(str(name)) or tag_name(str(name))):
            raise KoboError(f"{name!r} cannot be a tag. The dimensions are {', '.join(CONTEXT_DIMENSIONS)}.")
        if value not in (None, ""):
            checked[known] = (
                cell_text(value).strip() if isinstance(value, bool | float) else str(value).strip()
            )
    return checked


def _instants_before(calls: pd.DataFrame, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct moments just before these calls, in order, and which of them is each call's."""
    ticks, which = np.unique(
        as_ticks(calls["made_at"].to_numpy(MOMENT)[rows] - _INSTANT), return_inverse=True
    )
    return ticks.view(MOMENT), which


def _by_agent(rows: pd.DataFrame) -> RowsOfAgent:
    places = rows.groupby("agent").indices
    return lambda agent: rows.iloc[places.get(agent, [])]


def _joined(parts: list[Scores]) -> Scores:
    """Concatenate the scores of consecutive eras, keeping the steps that all of them have."""
    if len(parts) == 1:
        return parts[0]
    shared = [name for name in parts[0].steps if all(name in part.steps for part in parts)]
    figures = [name for name in vars(parts[0]) if name != "steps"]
    return Scores(
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in figures},
        steps={name: np.concatenate([part.steps[name] for part in parts]) for name in shared},
    )
