"""Warning that the published results are older than the ledger."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from kobo.base.clock import Clock, naive_utc
from kobo.base.folder import Folder
from kobo.ledger.loss_detection import LedgerLost, last_written
from kobo.ledger.newest_entry import newest_hash
from kobo.warehouse.snapshot import Snapshot

if TYPE_CHECKING:
    from kobo.ledger.store import Ledger

log = logging.getLogger("kobo")


class StalenessWarning:
    """Warns once for each snapshot. It runs before every score, so it opens the ledger only when it must."""

    def __init__(self) -> None:
        self._warned_of: str | None = None
        # A snapshot, and the last entry that was found not to bear on it.
        self._harmless: tuple[str, str | None] | None = None

    def check(self, folder: Folder, snapshot: Snapshot, ledger: Callable[[], "Ledger"], clock: Clock) -> None:
        if self._warned_of == snapshot.version:
            return
        newest = newest_hash(folder.ledger_file)
        if newest and self._harmless == (snapshot.version, newest):
            return
        computed_at, refresh = (
            f"{snapshot.computed_at:%Y-%m-%d %H:%M} UTC",
            f"`kobo refresh -w {folder.name}`",
        )
        try:
            is_behind = _is_behind(folder, snapshot, ledger, newest)
        except LedgerLost as loss:
            self._warn(snapshot, f"These results are from {computed_at}. {loss}")
            return
        self._harmless = (snapshot.version, newest)
        if snapshot.is_of_an_earlier_release:
            self._warn(
                snapshot,
                f"These results are from an earlier release. {refresh} grades them by today's rules.",
            )
        elif is_behind:
            age = _in_words(naive_utc(clock()) - snapshot.computed_at)
            self._warn(
                snapshot,
                f"These results are {age} old ({computed_at}), and the ledger has changed since. "
                f"{refresh} brings them up to date.",
            )

    def _warn(self, snapshot: Snapshot, message: str) -> None:
        self._warned_of = snapshot.version
        log.warning(message)


def _is_behind(
    folder: Folder, snapshot: Snapshot, ledger: Callable[[], "Ledger"], newest: str | None
) -> bool:
    noted = last_written(folder)
    if newest == snapshot.entry_hash and (noted is None or noted.entry_hash == newest):
        return False
    with ledger().read() as reader:
        return snapshot.is_behind(reader)


def _in_words(age: timedelta) -> str:
    seconds = max(age.total_seconds(), 0)
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
