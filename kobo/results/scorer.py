"""Any agent's credibility at any moment, from the warehouse during a run or the snapshot after it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, get_args

import numpy as np
import pandas as pd

from kobo.errors import unknown_name
from kobo.ledger.kinds import CONTEXT_DIMENSIONS
from kobo.market.regimes import RegimeTimeline
from kobo.scoring.credibility import multi_factor_scores, simple_scores
from kobo.scoring.records import Credibility, Labels, Reviews, Scores, Track
from kobo.scoring.running import FOREVER, MOMENT
from kobo.settings import Method, Settings
from kobo.warehouse.snapshot import Snapshot

if TYPE_CHECKING:
    from kobo.warehouse.store import Warehouse

METHODS: tuple[str, ...] = get_args(Method)
RowsOfAgent = Callable[[str], pd.DataFrame]


class Scorer:
    """Moments are UTC with no zone attached. An agent's rows are read once, when first asked for."""

    def __init__(
        self,
        calls_of: RowsOfAgent,
        reviews_of: RowsOfAgent,
        regime_versions: pd.DataFrame,
        settings: Settings,
    ) -> None:
        self.settings = settings
        self.regimes = RegimeTimeline(regime_versions)
        self.track = cache(lambda agent: _as_track(calls_of(agent)))
        self.reviews = cache(lambda agent: _as_reviews(reviews_of(agent)))

    @classmethod
    def of_frames(
        cls, calls: pd.DataFrame, reviews: pd.DataFrame, regimes: pd.DataFrame, settings: Settings
    ) -> "Scorer":
        return cls(_by_agent(calls), _by_agent(reviews), regimes, settings)

    @classmethod
    def of_warehouse(cls, warehouse: "Warehouse", settings: Settings) -> "Scorer":
        calls, reviews, regimes = map(
            warehouse.read, ("graded_call_versions", "review_versions", "regime_versions")
        )
        return cls.of_frames(calls, reviews, regimes, settings)

    @classmethod
    def of_snapshot(cls, snapshot: Snapshot) -> "Scorer":
        return cls(
            lambda agent: snapshot.table("graded_call_versions", agent=agent),
            lambda agent: snapshot.table("review_versions", agent=agent),
            snapshot.table("regime_versions"),
            snapshot.settings,
        )

    def scores(
        self,
        agent: str,
        moments: np.ndarray,
        context: Mapping[str, object] | None = None,
        method: str | None = None,
    ) -> Scores:
        """Credibility at each of one or more ascending moments."""
        asked, track = checked_context(context), self.track(agent)
        if self.method(method) == "simple":
            return simple_scores(track, moments, self.settings)
        rules = self.settings.credibility
        half_life_days = rules.agent_half_life_days.get(agent, rules.half_life_days)
        regimes = self.regimes.at(moments)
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
        scores = self.scores(agent, np.array([as_of], MOMENT), context, method)
        if not scores.n[0]:
            return Credibility(agent, self.method(method))
        return Credibility(
            agent=agent,
            method=self.method(method),
            score=float(scores.score[0]),
            low=float(scores.low[0]),
            high=float(scores.high[0]),
            n=int(scores.n[0]),
            effective_n=float(scores.effective_n[0]),
            doubtful=int(scores.doubtful[0]),
            steps={name: float(values[0]) for name, values in scores.steps.items()},
        )

    def method(self, name: str | None) -> str:
        if name is not None and name not in METHODS:
            raise unknown_name("method", name, METHODS)
        return name or self.settings.credibility.method


def checked_context(context: Mapping[str, object] | None) -> dict[str, str]:
    for name in context or {}:
        if name not in CONTEXT_DIMENSIONS:
            raise unknown_name("dimension of context", name, CONTEXT_DIMENSIONS)
    return {name: str(value).strip() for name, value in (context or {}).items() if value not in (None, "")}


def _by_agent(rows: pd.DataFrame) -> RowsOfAgent:
    places = rows.groupby("agent").indices
    return lambda agent: rows.iloc[places.get(agent, [])]


def _as_track(calls: pd.DataFrame) -> Track:
    return Track(
        made_at=calls["made_at"].to_numpy(MOMENT),
        counts_from=calls["counts_from"].to_numpy(MOMENT),
        counts_until=_until(calls),
        grade=calls["grade"].to_numpy(float),
        share=calls["share"].to_numpy(float),
        is_doubtful=calls["is_doubtful"].to_numpy(bool),
        labels={name: _as_labels(calls[name]) for name in ("regime", "variant", *CONTEXT_DIMENSIONS)},
    )


def _as_reviews(reviews: pd.DataFrame) -> Reviews:
    return Reviews(
        reviewed_at=reviews["reviewed_at"].to_numpy(MOMENT),
        counts_from=reviews["counts_from"].to_numpy(MOMENT),
        counts_until=_until(reviews),
        is_override=(reviews["verdict"] == "overridden").to_numpy(bool),
    )


def _until(rows: pd.DataFrame) -> np.ndarray:
    until = rows["counts_until"].to_numpy(MOMENT)
    return np.where(np.isnat(until), FOREVER, until)


def _as_labels(column: pd.Series) -> Labels:
    codes, spellings = pd.factorize(column)
    code_of: dict[str, int] = {}
    folded = [code_of.setdefault(spelling.casefold(), len(code_of)) for spelling in spellings]
    # A missing value has the code -1, which picks the -1 appended here.
    return Labels(np.array([*folded, -1])[codes], code_of)
