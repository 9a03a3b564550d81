"""The report's sentences on forecasts of numbers: how far off, which way, and whether the ranges hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kobo.base.plurals_and_lists import counted
from kobo.results.numbers.estimate_report import RANGES

_SHOWN = 2


def amount(number: float) -> str:
    """A number with three significant figures at least, and never an exponent."""
    digits = 2 - int(np.floor(np.log10(abs(number) or 1)))
    return f"{number:,.{max(digits, 0)}f}"


def estimate_sentences(agents: pd.DataFrame) -> Iterator[str]:
    """`agents` are a team's variants in use that have a row of `estimate_report`, with their `name`."""
    if len(agents) == 1:
        only = agents.iloc[0]
        yield (
            f"{only['name']} is off by {amount(only['mean_absolute_error'])} on average, and within the "
            f"tolerance {only['accuracy']:.0%} of the time."
        )
    yield from _against_median(agents)
    yield from _biases(agents)
    yield from _ranges(agents)


def _against_median(agents: pd.DataFrame) -> Iterator[str]:
    # Of two agents, the median is only their mean.
    beaten = agents[agents["loss_vs_median_low"] > 1]
    if len(agents) > 2 and len(beaten):
        worst = beaten.loc[beaten["loss_vs_median"].idxmax()]
        yield (
            f"The team's median forecast has beaten {len(beaten)} of {len(agents)} agents. Furthest behind "
            f"is {worst['name']}, with {worst['loss_vs_median']:.2f} times its loss."
        )


def _biases(agents: pd.DataFrame) -> Iterator[str]:
    sides = [
        agents.assign(side=side, share=agents[f"too_{side}"], at_least=agents[f"too_{side}_low"])
        for side in ("low", "high")
    ]
    biased = pd.concat(sides).query("at_least > 0.5").sort_values("at_least", ascending=False)
    for row in biased.head(_SHOWN).itertuples():
        size = f", typically by {abs(row.typical_bias):.0%}" if abs(row.typical_bias) >= 0.005 else ""
        yield f"{row.name} is biased: {row.share:.0%} of its estimates are too {row.side}{size}."
    if (more := len(biased) - _SHOWN) > 0:
        yield f"Also biased: {counted(more, 'other agent')}. See `kobo show estimate_report`."


def _ranges(agents: pd.DataFrame) -> Iterator[str]:
    """A sentence on ranges that are clearly too narrow, and one on those clearly too wide."""
    ranges = pd.concat(
        pd.DataFrame(
            {
                "name": agents["name"],
                "size": size,
                "held": agents[f"coverage_{size}"],
                # By how much the whole interval misses what the range claims.
                "narrow": size / 100 - agents[f"coverage_{size}_high"],
                "wide": agents[f"coverage_{size}_low"] - size / 100,
            }
        )
        for size in RANGES
    ).dropna()
    for fault in ("narrow", "wide"):
        if len(found := ranges[ranges[fault] > 0]):
            worst = found.assign(is_usual=found["size"] == 80).sort_values(["is_usual", fault]).iloc[-1]
            held = f"{worst['size']}% ranges held {worst['held']:.0%} of the time"
            if (count := found["name"].nunique()) == 1:
                yield f"The ranges of {worst['name']} are too {fault}: its {held}."
            else:
                of_all = f"{count} of {ranges['name'].nunique()} agents"
                yield f"Ranges are too {fault} for {of_all}. The worst is {worst['name']}, whose {held}."
