"""The id of a market question, so that everyone who calls one symbol on one day meets on one question."""

import re

from kobo.records.symbol_spellings import spellings_of

_DAY = r"(?P<day>\d{4}-\d\d-\d\d)"
_FORMS = (
    re.compile(rf"(?P<symbol>\S+) on {_DAY} over (?P<days>\d{{1,5}})d"),
    # Ledgers also hold these, from other tools' logs and from replays.
    re.compile(rf"(?:replay )?(?P<symbol>\S+) (?P<days>\d{{1,5}})d {_DAY}"),
)


def market_question(symbol: str, day: str, horizon_days: int | None) -> str:
    """The id of the question about a symbol on a day, which is given as an ISO date."""
    over = "" if horizon_days is None else f" over {horizon_days}d"
    return f"{symbol.upper()} on {day}{over}"


def aliases_of(question: str) -> list[str]:
    """Every id that this question may be stored under. All of them give the same one first."""
    found = _FORMS[0].fullmatch(question) or _FORMS[1].fullmatch(question)
    if not found:
        return [question]
    day, days, ids = found["day"], int(found["days"]), []
    # An id's symbol has no space in it.
    for symbol in (each for each in spellings_of(found["symbol"].upper()) if " " not in each):
        ids.append(market_question(symbol, day, days))
        ids += [f"{start} {days}d {day}" for start in (symbol, symbol.lower(), f"replay {symbol}")]
    return list(dict.fromkeys([*ids, question]))
