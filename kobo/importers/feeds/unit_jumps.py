"""Noticing prices that jump between a currency and its minor unit, such as pounds and pence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kobo.importers.feeds.daily_rows import days_between
from kobo.records.typed_records import Fields
from kobo.settings import MarketSettings


class UnitJump(NamedTuple):
    day: str
    description: str


def unit_jumps(records: Sequence[Fields], settings: MarketSettings) -> Iterator[UnitJump]:
    """Yield each jump that a return could span. A split that the adjusted closes allow for is none."""

    def is_jump(first: float, second: float) -> bool:
        return max(first / second, second / first) >= settings.unit_jump

    for before, fields in zip([None, *records], records, strict=False):
        day = fields["date"]
        if (
            before
            and is_jump(before["adjusted"], fields["adjusted"])
            and days_between(before["date"], day) <= settings.max_gap_days
        ):
            first, second = before["adjusted"], fields["adjusted"]
            yield UnitJump(day, f"the price goes from {first:g} on {before['date']} to {second:g} on {day}")
        elif "open" in fields and is_jump(fields["open"], fields["close"]):
            yield UnitJump(day, f"{day} opens at {fields['open']:g} and closes at {fields['close']:g}")
