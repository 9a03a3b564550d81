"""Pooling the calls on one live number question, with the weights that the last refresh learned."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kobo.base.errors import KoboError
from kobo.records.forecast_values import MEDIAN, by_level, range_levels
from kobo.records.written_numbers import number_in, plainly
from kobo.results.numbers.pooled_estimates import ESTIMATE_WEIGHTS
from kobo.scoring.numbers.panels import Forecast, as_one, panels, value_at
from kobo.scoring.numbers.weights import weights_from
from kobo.serving.live_calls import LiveCall, LiveQuestion
from kobo.serving.live_polls import answered_calls
from kobo.serving.published import Published
from kobo.settings import NumberSettings

# How often the range that a pool reports should hold, where its calls reach that far.
USUAL_RANGE = 0.8
_NO_CERTIFICATE = "No bound on errors is certified for a number."


@dataclass(frozen=True)
class PooledEstimate:
    """The team's forecast of a number, and how it was reached."""

    estimate: float
    # The range, and how often it should hold. All three are None if no call gave one.
    low: float | None
    high: float | None
    level: float | None
    # The pooled value at every level that some call gave.
    quantiles: dict[float, float]
    unit: str | None
    # Each agent's share of the pool, and a sentence on it.
    weights: dict[str, float]
    why: dict[str, str]
    # These three are as in `Pooled`, so that a caller can treat every kind of question alike.
    answer: str
    is_answered: bool = False
    reason: str = _NO_CERTIFICATE
    # Whether it takes in records that are newer than the last refresh.
    is_provisional: bool = False

    def __str__(self) -> str:
        said = in_words(self.estimate, self.low, self.high, self.level, self.unit)
        heaviest_first = sorted(self.weights, key=lambda agent: -self.weights[agent])
        return "\n".join(
            [
                f"{said}.{' No call gave a range.' * (self.level is None)}",
                *(f"  {self.weights[agent]:4.0%}  {agent}: {self.why[agent]}" for agent in heaviest_first),
            ]
        )


class EstimateRecords:
    """The rows of `estimate_weights`, by agent."""

    def __init__(self, published: Published) -> None:
        snapshot, name = published.snapshot, ESTIMATE_WEIGHTS.name
        rows = snapshot.table(name) if name in snapshot.files else ESTIMATE_WEIGHTS.frame([])
        self.teams: dict[str, str] = dict(zip(rows["agent"], rows["team"], strict=True))
        rated = rows[rows["questions"] > 0]
        self.relative_losses: dict[str, float] = dict(
            zip(rated["agent"], rated["relative_loss"], strict=True)
        )


def pool_estimates(
    question: LiveQuestion, relative_losses: Mapping[str, float], settings: NumberSettings
) -> PooledEstimate | None:
    """The pool of the question's standing calls, or None if it has none."""
    own: dict[str, list[Forecast]] = {}
    for call in answered_calls(question):
        own.setdefault(call.agent, []).append(_forecast_of(call))
    if not own:
        return None
    (panel,) = panels(np.zeros(len(own), int), [as_one(each) for each in own.values()])
    records = np.array([[relative_losses.get(agent, settings.prior_relative_loss) for agent in own]])
    weights = weights_from(records, settings) * ~panel.has_slipped
    pooled = zip(panel.levels.tolist(), panel.pooled(weights)[0].tolist(), strict=True)
    quantiles = {level: value for level, value in pooled if not np.isnan(value)}
    level = round(min(USUAL_RANGE, 1 - 2 * min(quantiles), 2 * max(quantiles) - 1), 6) or None
    low, high = (value_at(quantiles, end) for end in range_levels(level)) if level else (None, None)
    return PooledEstimate(
        estimate=quantiles[MEDIAN],
        low=low,
        high=high,
        level=level,
        quantiles=quantiles,
        unit=question.unit,
        weights=dict(zip(own, (weights[0] / weights.sum()).tolist(), strict=True)),
        why={
            agent: _why_weighed(relative_losses.get(agent), has_slipped, settings.prior_relative_loss)
            for agent, has_slipped in zip(own, panel.has_slipped[0], strict=True)
        },
        answer=plainly(_rounded(quantiles[MEDIAN], _digits(quantiles[MEDIAN], low, high) + 1)),
    )


def in_words(
    estimate: float, low: float | None, high: float | None, level: float | None, unit: str | None
) -> str:
    """Such as: 1,250 USD (80% range 900 to 1,600)."""
    digits = _digits(estimate, low, high)

    def written(number: float | None) -> str:
        return f"{_rounded(number or 0, digits):,}".removesuffix(".0")

    said = " ".join(filter(None, [written(estimate), unit]))
    return f"{said} ({level:.0%} range {written(low)} to {written(high)})" if level else said


def _digits(estimate: float, low: float | None, high: float | None) -> int:
    """Enough significant digits to tell the ends of a narrow range apart."""
    width = high - low if low is not None and high is not None else 0
    return 4 + max(int(np.log10(abs(estimate) / width)), 0) if width and estimate else 6


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def _forecast_of(call: LiveCall) -> Forecast:
    estimate = call.estimate
    if estimate is None and not call.quantiles and (estimate := number_in(call.answer or "")) is None:
        raise KoboError(f"The question asks for a number, but {call.agent}'s call has no estimate.")
    forecast = by_level(call.quantiles or {}, estimate)
    # As in dbt, a range alone gives its middle.
    return {MEDIAN: float(np.interp(MEDIAN, [*forecast], [*forecast.values()]))} | forecast


def _why_weighed(relative_loss: float | None, has_slipped: bool, prior: float) -> str:
    if has_slipped:
        return "It is left out, as it is out of all proportion to the rest. Check its unit."
    if relative_loss is None:
        return "It has no record beside other agents yet, so it gets a newcomer's weight."
    return f"Its recent relative loss is {relative_loss:.2f}, and a newcomer's {prior:g}. Lower is better."
