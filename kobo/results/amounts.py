"""Amounts too large to add up. An import refuses them, but an older ledger may hold some."""

import pandas as pd

from kobo.records.limits import MAX_AMOUNT
from kobo.records.typed_records import Call

CALL_AMOUNTS = (*Call.amounts(), "market_return", "signed_return")
DECISION_AMOUNTS = ("pnl", "size", "market_return", "signed_return")


def is_too_large(amounts: pd.Series) -> pd.Series:
    return amounts.astype(float).abs() > MAX_AMOUNT


def without_too_large(rows: pd.DataFrame, names: tuple[str, ...]) -> pd.DataFrame:
    """Blank out amounts over the limit, so that one slip does not make every total infinite."""
    found = {name: is_too_large(rows[name]) for name in names if name in rows}
    return rows.assign(**{name: rows[name].mask(places) for name, places in found.items() if places.any()})
