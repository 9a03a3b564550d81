"""Walk-forward evaluation: scoring agents at past dates, beside how they did after each date."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.scoring.running_sums import DAY, MOMENT, days, ratio
from kobo.settings import BacktestSettings

AGENT_BLIND = "agent_blind"


@dataclass(frozen=True)
class Walk:
    """Scores and later accuracy, as arrays with a row for each date and a column for each agent.

    There are `steps` dates in each horizon. They run to the last call, past the last full horizon.
    """

    horizon_days: float
    steps: int
    dates: np.ndarray
    agents: list[str]
    scores: dict[str, np.ndarray]
    half_widths: dict[str, np.ndarray]
    calls_before: np.ndarray
    # The agent's mean grade over the horizon after the date, NaN where it is not compared.
    actual: np.ndarray
    # For each date: most calls of the next horizon fell in another regime than the date's own.
    is_regime_change: np.ndarray

    def errors(self, method: str) -> np.ndarray:
        return np.abs(self.scores[method] - self.actual)

    def step_of(self, made_at: np.ndarray) -> np.ndarray:
        """The index of the last date before each call, or -1 if there is none."""
        return np.searchsorted(self.dates, made_at) - 1


def walk_forward(scorer: Scorer, graded_calls: pd.DataFrame, methods: Iterable[str]) -> Walk:
    settings = scorer.settings.backtest
    made_at = graded_calls["made_at"].to_numpy(MOMENT)
    horizon_days, dates = _dates(made_at, settings)
    member, names = pd.factorize(graded_calls["agent"], sort=True)
    shape = len(dates), len(names)
    scores = {method: np.full(shape, np.nan) for method in (*methods, AGENT_BLIND)}
    half_widths = {method: np.full(shape, np.nan) for method in scores if method != AGENT_BLIND}
    calls_before = np.zeros(shape)
    if len(dates):
        for column, agent in enumerate(names):
            for method in half_widths:
                found = scorer.scores(agent, dates, method=method)
                scores[method][:, column], calls_before[:, column] = found.score, found.n
                half_widths[method][:, column] = (found.high - found.low) / 2
            scores[AGENT_BLIND][:, column] = scorer.team_level(agent, dates)

    step = np.searchsorted(dates, made_at) - 1
    steps = settings.steps_per_horizon
    calls = _over_next_horizon(step, member, None, shape, steps)
    right = _over_next_horizon(step, member, graded_calls["grade"].to_numpy(float), shape, steps)
    is_compared = (calls >= settings.min_calls) & (calls_before >= settings.min_calls)
    if len(dates):
        is_compared &= (dates + days(horizon_days) <= made_at.max() + days(1e-6))[:, None]

    regime, regimes = pd.factorize(graded_calls["regime"])
    seen = _over_next_horizon(step, regime, None, (len(dates), len(regimes)), steps)
    after = regimes.to_numpy(object)[seen.argmax(axis=1)] if len(dates) else np.array([], object)
    before = scorer.regimes.at(dates)
    return Walk(
        horizon_days=horizon_days,
        steps=steps,
        dates=dates,
        agents=list(names),
        scores=scores,
        half_widths=half_widths,
        calls_before=calls_before,
        actual=ratio(right, calls * is_compared),
        is_regime_change=(before != after) & (before != UNKNOWN_REGIME) & (after != UNKNOWN_REGIME),
    )


def _dates(made_at: np.ndarray, settings: BacktestSettings) -> tuple[float, np.ndarray]:
    """The horizon in days, and the dates to score at, which begin one horizon after the first call."""
    span_days = (made_at.max() - made_at.min()) / DAY if len(made_at) else 0.0
    horizon_days = min(settings.max_horizon_days, span_days / 4)
    if not horizon_days:
        return 0.0, np.array([], MOMENT)
    step_days = horizon_days / settings.steps_per_horizon
    offsets = horizon_days + step_days * np.arange(np.ceil((span_days - horizon_days) / step_days - 1e-9))
    return horizon_days, made_at.min() + np.array([days(offset) for offset in offsets])


def _over_next_horizon(
    step: np.ndarray, column: np.ndarray, values: np.ndarray | None, shape: tuple[int, int], steps: int
) -> np.ndarray:
    """For each date and column, the sum of the values (or the count of calls) over the next horizon."""
    sums = np.zeros((shape[0] + steps + 1, shape[1]))
    np.add.at(sums, (step + 1, column), 1 if values is None else values)
    running = sums.cumsum(axis=0)
    return running[steps : steps + shape[0]] - running[: shape[0]]
