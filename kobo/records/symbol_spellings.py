"""The ways to write a share class: BRK.B, BRK-B, BRK/B and BRK B are one share."""

import re

_CLASS_SHARE = re.compile(r"(?P<company>[A-Z][A-Z0-9]*)[-./ ](?P<kind>[A-Z]|UN)(?P<suffix>\.[A-Z]+)?")
# London, Tokyo, Toronto's venture exchange and Frankfurt: ABC.L is not class L of ABC.
_ON_AN_EXCHANGE = re.compile(r"[A-Z0-9]+\.[LTVF]")


def spellings_of(symbol: str) -> list[str]:
    """Every way to write this symbol, which is in capitals. The list starts with Yahoo's, such as BRK-B."""
    found = _CLASS_SHARE.fullmatch(symbol)
    if not found or _ON_AN_EXCHANGE.fullmatch(symbol):
        return [symbol]
    written = (f"{found['company']}{mark}{found['kind']}{found['suffix'] or ''}" for mark in "-./ ")
    return [each for each in written if not _ON_AN_EXCHANGE.fullmatch(each)]
