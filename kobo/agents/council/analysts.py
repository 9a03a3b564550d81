"""Four analysts that reason by fixed rules from prices and regimes. Nothing in them was fitted to data."""

import math
from collections.abc import Callable

from kobo.agents.messages import ABSTAIN, Claim, Draft, Evidence
from kobo.serving.market_history import MarketView

VARIANT = "rules-1"
_YEAR, _MONTH, _LONG_AVERAGE = 252, 21, 200
# The most confidence that a rule claims over a coin's.
_REACH = 0.15
# A reading: its sentence, and how far it leans up (positive) or down, where 1 is a firm lean.
Reading = tuple[str, float] | None


def _trend(market: MarketView) -> Reading:
    if len(closes := market.closes) < _LONG_AVERAGE:
        return None
    gap = closes.iloc[-1] / closes.tail(_LONG_AVERAGE).mean() - 1
    return f"{market.symbol} closed {gap:+.1%} from its {_LONG_AVERAGE}-day average.", gap / 0.05


def _mean_reversion(market: MarketView) -> Reading:
    recent = market.closes.tail(_MONTH)
    if len(recent) < _MONTH or not recent.std():
        return None
    stretch = (recent.iloc[-1] - recent.mean()) / recent.std()
    return (
        f"{market.symbol} closed {stretch:+.1f} standard deviations from its {_MONTH}-day average.",
        -stretch / 2,
    )


def _volatility(market: MarketView) -> Reading:
    moves = market.closes.tail(_YEAR + 1).pct_change().dropna()
    if len(moves) < _YEAR or not moves.std():
        return None
    ratio = moves.tail(_MONTH).std() / moves.std()
    lean = (1 - ratio) / 0.4 - (market.regime == "high_volatility")
    return (
        f"Its volatility over a month is {ratio:.2f} times that over a year, and the regime is "
        f"{market.regime}.",
        lean,
    )


def _rates(market: MarketView) -> Reading:
    if market.rate is None or market.rate_half_a_year_ago is None:
        return None
    change = market.rate - market.rate_half_a_year_ago
    # Steady rates favour shares, a rise of a quarter point ends that, and dear money in a bear
    # market is worst.
    lean = (0.25 - change) / 0.75 - (market.regime == "bear_high_rates")
    return f"The Fed Funds rate is {market.rate:.2f}%, a change of {change:+.2f} points in half a year.", lean


ANALYSTS: dict[str, Callable[[MarketView], Reading]] = {
    "trend": _trend,
    "mean_reversion": _mean_reversion,
    "volatility": _volatility,
    "rates": _rates,
}


def market_evidence(market: MarketView) -> list[Evidence]:
    return [
        Evidence(
            label=f"M{number}",
            doc_id=f"market:{name}",
            citation="stored prices and market data",
            text=reading[0],
        )
        for number, (name, read) in enumerate(ANALYSTS.items(), 1)
        if (reading := read(market))
    ]


def analyse(name: str, market: MarketView) -> Draft:
    if (reading := ANALYSTS[name](market)) is None:
        needs = (
            "the Fed Funds rate for the last half year"
            if name == "rates"
            else f"a year of {market.symbol}'s prices, up to this week"
        )
        return Draft(answer=ABSTAIN, open_questions=[f"Can you import {needs}?"])
    sentence, lean = reading
    claim = Claim(text=sentence, quote=sentence, evidence=f"M{list(ANALYSTS).index(name) + 1}")
    return Draft(
        answer="up" if lean >= 0 else "down",
        confidence=round(0.5 + _REACH * math.tanh(abs(lean)), 2),
        claims=[claim],
    )
