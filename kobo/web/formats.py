"""How the templates write numbers, dates and calls. A missing value is a dash."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import pandas as pd

from kobo.base.plurals_and_lists import counted
from kobo.results.numbers.estimate_sentences import amount
from kobo.results.verdicts.report_sentences import dollars
from kobo.serving.live_estimates import in_words

NOTHING = "–"
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))
_OPTIONS_SHOWN = 4


def is_known(value: Any) -> bool:
    return not (pd.api.types.is_scalar(value) and pd.isna(value))


def _or_dash(write: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *more: write(value, *more) if is_known(value) else NOTHING


def _moment(moment: datetime | str) -> datetime:
    return datetime.fromisoformat(moment).replace(tzinfo=None) if isinstance(moment, str) else moment


def _day(moment: datetime | str) -> str:
    return f"{_moment(moment).day} {_moment(moment):%b %Y}"


def _ago(moment: datetime | str, now: datetime) -> str:
    seconds = (now - _moment(moment)).total_seconds()
    lengths = (f"{counted(int(seconds // length), unit)} ago" for unit, length in _UNITS if seconds >= length)
    return next(lengths, "just now")


def _as_json(value: Any) -> str:
    """JSON with unprintable characters escaped, so that a reviewer sees all of what they approve."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)


def forecast_in_words(quantiles: Mapping[float, float], estimate: float | None, unit: Any) -> str:
    """An estimate with its 80% range, or else the widest range that it gives."""
    unit, levels = unit if is_known(unit) else None, sorted(quantiles)
    middle = quantiles.get(0.5, estimate)
    pairs = [(low, high) for low in levels for high in levels if low < 0.5 and abs(low + high - 1) < 1e-9]
    if middle is None:
        return f"{amount(quantiles[levels[0]])} to {amount(quantiles[levels[-1]])} {unit or ''}".strip()
    if not pairs:
        return in_words(middle, None, None, None, unit)
    low, high = next((pair for pair in pairs if pair[0] == 0.1), pairs[0])
    return in_words(middle, quantiles[low], quantiles[high], high - low, unit)


def _said(call: Mapping[str, Any]) -> str:
    """A call's position, from its row of the table `calls`."""
    given = {name: value for name, value in call.items() if is_known(value)}
    if "quantiles" in given or "estimate" in given:
        quantiles = {float(level): value for level, value in json.loads(given.get("quantiles", "{}")).items()}
        return forecast_in_words(quantiles, given.get("estimate"), given.get("unit"))
    if "probabilities" in given:
        chances = sorted(json.loads(given["probabilities"]).items(), key=lambda pair: -pair[1])
        shown = ", ".join(f"{option} {chance:.0%}" for option, chance in chances[:_OPTIONS_SHOWN])
        return shown + ", …" * (len(chances) > _OPTIONS_SHOWN)
    if "probability" in given:
        return f"{given['probability']:.0%} chance of yes"
    sure = [f"{given['confidence']:.0%} sure"] if "confidence" in given else []
    return ", ".join([*([given["answer"]] if "answer" in given else []), *sure]) or NOTHING


FILTERS: dict[str, Callable[..., str]] = {
    "percent": _or_dash(lambda share, digits=0: f"{share:.{digits}%}"),
    "points": _or_dash(lambda change: f"{100 * change:+.1f}".replace("-", "−")),
    "figure": _or_dash(lambda value, spec=".2f": format(value, spec).replace("-", "−")),
    "whole": _or_dash(lambda count: f"{count:,.0f}"),
    "amount": _or_dash(amount),
    "dollars": _or_dash(dollars),
    "counted": lambda count, noun: counted(int(count), noun),
    "day": _or_dash(_day),
    "when": _or_dash(lambda moment: f"{_day(moment)}, {_moment(moment):%H:%M}"),
    "ago": _ago,
    "words": lambda name: name.replace("_", " "),
    "sentence": lambda text: text[:1].upper() + text[1:],
    "as_json": _as_json,
    "said": _said,
}
