"""One spelling for answers that mean the same. A test holds it to dbt's `as_choice`, which grades."""

from kobo.ingest.words import NO, YES

UP = frozenset(
    {"up", "buy", "long", "bull", "bullish", "strong_bull", "strong_buy", "overweight", "higher", "rise"}
)
DOWN = frozenset(
    {"down", "sell", "short", "bear", "bearish", "strong_bear", "strong_sell", "underweight", "lower", "fall"}
)
NO_SIDE = frozenset({"hold", "neutral", "flat"})


def as_choice(answer: str, is_market: bool) -> str:
    text = answer.lower()
    signal = text.replace(" ", "_").replace("-", "_")
    if is_market and signal in UP | DOWN | NO_SIDE:
        return "up" if signal in UP else "down" if signal in DOWN else "neutral"
    return "yes" if text in YES else "no" if text in NO else text
