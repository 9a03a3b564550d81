"""Fingerprints of what a council or a task depends on, which show when a blocked one is worth another try."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property

from kobo.agents.obstacles import Obstacle
from kobo.ledger.leases import hashed_name
from kobo.llm.providers.route import KEY_VARIABLES
from kobo.records.ledger_schema import MARKET_VALUE, PRICE
from kobo.records.symbol_spellings import spellings_of
from kobo.records.typed_records import Fields
from kobo.session import Session

# For each obstacle, the fingerprints that must change before it can be gone. Each obstacle but the first is
# also avoided by seating other members, which the question's words and the personas' files decide.
_SEATING = ("record", "council_settings", "member_files")
_MAY_REMOVE = {
    Obstacle.PAST_RESOLVE_BY: ("record",),
    Obstacle.NO_PRICES: (*_SEATING, "prices"),
    Obstacle.NO_MEMBERS: _SEATING,
    Obstacle.ABSTENTIONS: (*_SEATING, "prices", "market_data", "model_settings", "keys"),
    Obstacle.BAD_PERSONA: _SEATING,
    Obstacle.NO_MODEL: (*_SEATING, "model_settings", "keys"),
    Obstacle.KEY_REJECTED: (*_SEATING, "model_settings", "keys"),
    Obstacle.RUN_BUDGET: (*_SEATING, "model_settings"),
    Obstacle.MONTH_BUDGET: (*_SEATING, "model_settings"),
}
# Enough to notice a change, and too few to check a guess of a key or a name against.
_DIGITS = 8


class Circumstances:
    """Takes the fingerprints as the workspace stands now. It only reads."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._prices = cache(self._read_prices)

    def of(self, record: Fields) -> dict[str, str]:
        """The fingerprints for the work that this question, task or write asks for."""
        parts = {"record": sorted(record.items()), **self._shared}
        if symbol := record.get("symbol"):
            parts |= self._prices(symbol)
        return {name: hashed_name(repr(part))[:_DIGITS] for name, part in parts.items()}

    @cached_property
    def _shared(self) -> dict[str, object]:
        settings = self._session.settings
        return {
            "council_settings": settings.council.model_dump_json(),
            "model_settings": settings.models.model_dump_json(),
            "keys": [os.environ.get(name) for name in KEY_VARIABLES.values()],
            "member_files": self._member_files(),
        }

    def _member_files(self) -> list[tuple[str, int]]:
        folder, members = self._session.folder, self._session.settings.council.members
        places = sorted({spec.rpartition(":")[0] for specs in members.values() for spec in specs})
        functions = [folder.root / place for place in places if place.endswith(".py")]
        found = []
        for path in (*sorted(folder.personas.glob("*.y*ml")), *functions):
            with suppress(OSError):
                found.append((path.name, path.stat().st_mtime_ns))
        return found

    def _read_prices(self, symbol: str) -> dict[str, object]:
        with self._session.ledger.read() as reader:
            rows = sorted(found[-1].row_id for found in reader.versions(PRICE, spellings_of(symbol)).values())
            return {
                "prices": (rows, self._session.settings.market.max_gap_days),
                "market_data": reader.latest_row([MARKET_VALUE]),
            }


def may_be_gone(obstacle: Obstacle, then: Mapping[str, str], now: Mapping[str, str]) -> bool:
    """Whether anything that bears on the obstacle differs between two sets of fingerprints."""
    return any(then.get(name) != now.get(name) for name in _MAY_REMOVE[obstacle])
