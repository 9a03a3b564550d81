"""The newest results that one process can serve: the last refresh's, with whatever is newer laid over them.

This runs before every score, so while nothing is new it opens neither the ledger nor DuckDB.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from kobo.base.clock import Clock, naive_utc
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.loss_detection import LedgerLost, last_written
from kobo.ledger.newest_entry import newest_hash
from kobo.serving.published import Published
from kobo.settings import Settings
from kobo.warehouse.snapshot import Snapshot

if TYPE_CHECKING:
    from kobo.ledger.reading import Reader
    from kobo.ledger.store import Ledger

log = logging.getLogger("kobo")
_EARLIER_RELEASE = (
    "These results are from an earlier release. `kobo refresh -w {}` grades them by today's rules."
)


class NeedsRefresh(KoboError):
    """There are no results that may be served, and too many records to grade in memory."""


@dataclass(frozen=True)
class Served:
    # None if there is no snapshot, and nothing to grade either.
    published: Published | None
    # Whether it takes in records that are newer than the last refresh.
    is_provisional: bool = False
    # Why it does not take in all of them, if it does not.
    staleness: str | None = None
    has_too_much_changed: bool = False


@dataclass(frozen=True)
class _State:
    """How far the ledger has been followed, from one snapshot."""

    checked: Published | None
    served: Served
    entry_id: int
    entry_hash: str | None
    # Questions with new calls that nothing can have settled. They are graded only when somebody needs them.
    waiting: frozenset[str] = frozenset()
    # When a record that is dated in the future begins to count.
    next_due: datetime = datetime.max


class Latest:
    def __init__(self) -> None:
        self._state: _State | None = None
        self._lock = threading.Lock()
        self._warned_of: set[object] = set()

    def served(
        self,
        folder: Folder,
        checked: Published | None,
        ledger: Callable[[], "Ledger"],
        settings: Callable[[], Settings],
        clock: Clock,
        with_open_calls: bool,
    ) -> Served:
        """`checked` is the last refresh's. Without `with_open_calls`, calls that are open may be missing."""
        with self._lock:
            if (state := self._state) is None or state.checked is not checked:
                state = _starting_from(checked)
            is_owed = naive_utc(clock()) >= state.next_due or (with_open_calls and state.waiting)
            if is_owed or not _is_newest(folder, state.entry_hash):
                try:
                    with ledger().read() as reader:
                        state = _followed(
                            state, reader, folder, settings, naive_utc(clock()), with_open_calls
                        )
                except LedgerLost as loss:
                    if checked is None:
                        raise
                    return Served(
                        checked,
                        staleness=f"These results are from {_when(checked.snapshot.computed_at)}. {loss}",
                    )
            self._state = state
            return state.served

    def staleness(
        self, folder: Folder, checked: Published, ledger: Callable[[], "Ledger"], now: datetime
    ) -> str | None:
        """Why the last refresh's own results are out of date, if they are and that has not been said."""
        snapshot = checked.snapshot
        if snapshot.version in self._warned_of:
            return None
        if snapshot.is_of_an_earlier_release:
            return _EARLIER_RELEASE.format(folder.name)
        try:
            if _is_newest(folder, snapshot.entry_hash):
                return None
            with ledger().read() as reader:
                return (
                    _staleness_of(snapshot.computed_at, folder, now) if snapshot.is_behind(reader) else None
                )
        except LedgerLost as loss:
            return f"These results are from {_when(snapshot.computed_at)}. {loss}"

    def warn_once(self, checked: Published | None, warning: str) -> None:
        if (version := checked and checked.snapshot.version) not in self._warned_of:
            self._warned_of.add(version)
            log.warning(warning)


def has_lost_records(folder: Folder, snapshot: Snapshot, ledger: Callable[[], "Ledger"]) -> bool:
    """Whether an undo or an erasure has taken away something that the snapshot may rest on."""
    if _is_newest(folder, snapshot.entry_hash):
        return False
    from kobo.serving.provisional.changes import has_removed_results

    with suppress(LedgerLost), ledger().read() as reader:
        return has_removed_results(reader, snapshot.entry_id)
    return False


def _staleness_of(computed_at: datetime, folder: Folder, now: datetime, how_far: str = "") -> str:
    return (
        f"These results are {_in_words(now - computed_at)} old ({_when(computed_at)}), and the ledger has "
        f"changed{how_far} since. `kobo refresh -w {folder.name}` brings them up to date."
    )


def _starting_from(checked: Published | None) -> _State:
    if checked is None:
        return _State(None, Served(None), 0, None)
    snapshot = checked.snapshot
    if snapshot.is_of_an_earlier_release:
        return _State(checked, Served(checked), snapshot.entry_id, None)
    next_due = min(snapshot.coming_due.values(), default=datetime.max)
    return _State(checked, Served(checked), snapshot.entry_id, snapshot.entry_hash, next_due=next_due)


def _is_newest(folder: Folder, entry_hash: str | None) -> bool:
    noted = last_written(folder)
    is_as_noted = noted is None or noted.entry_hash == entry_hash
    return entry_hash is not None and is_as_noted and newest_hash(folder.ledger_file) == entry_hash


def _followed(
    state: _State,
    reader: "Reader",
    folder: Folder,
    settings_in_force: Callable[[], Settings],
    now: datetime,
    with_open_calls: bool,
) -> _State:
    """The state at the ledger's newest entry."""
    # These load DuckDB and SQLAlchemy.
    from kobo.serving.provisional.changes import TooMuchChanged, has_removed_results

    head, refresh = reader.head(), f"`kobo refresh -w {folder.name}`"
    here: dict[str, Any] = {"entry_id": head.id if head else 0, "entry_hash": head.hash if head else None}
    is_owed = now >= state.next_due or (with_open_calls and state.waiting)
    if head and head.hash == state.entry_hash and not is_owed:
        return state
    last = state.served.published
    if (
        last
        and last.snapshot.is_of_an_earlier_release
        and not has_removed_results(reader, last.snapshot.entry_id)
    ):
        return replace(state, served=Served(last, staleness=_EARLIER_RELEASE.format(folder.name)), **here)
    try:
        return replace(_regraded(state, reader, folder, settings_in_force(), now, with_open_calls), **here)
    except TooMuchChanged:
        if last is None or not last.snapshot.is_of(reader):
            raise NeedsRefresh(
                f"The workspace {folder.name!r} has no results yet, and too many records to score at once. "
                f"Run {refresh}."
            ) from None
        if has_removed_results(reader, last.snapshot.entry_id):
            raise NeedsRefresh(
                f"Records were taken back, and too many others have changed to score at once. Run {refresh}."
            ) from None
        why = _staleness_of(last.snapshot.computed_at, folder, now, " too much to score at once")
        served = replace(state.served, staleness=why, has_too_much_changed=True)
        return replace(state, served=served, waiting=frozenset(), next_due=datetime.max, **here)


def _regraded(
    state: _State, reader: "Reader", folder: Folder, settings: Settings, now: datetime, with_open_calls: bool
) -> _State:
    from kobo.serving.provisional.changes import Changes, changes_since, could_move_scores
    from kobo.serving.provisional.regrading import next_overlay

    published = state.served.published
    last = published.snapshot if published else None
    if last and (last.is_of_an_earlier_release or not last.is_of(reader)):
        last, changes = None, Changes(has_removal=True)
    else:
        # After too much had changed, all of that is still to be graded.
        since = last.entry_id if last and state.served.has_too_much_changed else state.entry_id
        changes = changes_since(reader, since, settings.serving.max_rows)
        changes.questions |= {name for name, at in last.coming_due.items() if at <= now} if last else set()
    waiting = state.waiting | changes.questions
    if (
        not could_move_scores(reader, changes, now)
        and now < state.next_due
        and not (with_open_calls and waiting)
    ):
        return replace(
            state, served=Served(published, state.served.is_provisional or bool(changes)), waiting=waiting
        )
    changes.questions = set(waiting)
    overlay = next_overlay(
        reader,
        None if changes.has_erasure else last,
        changes,
        settings,
        now,
        folder,
    )
    served, next_due = (
        Served(Published(overlay, overlay.scorer), True),
        min(overlay.coming_due.values(), default=datetime.max),
    )
    return replace(state, served=served, waiting=frozenset(), next_due=next_due)


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _in_words(age: timedelta) -> str:
    seconds = max(age.total_seconds(), 0)
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
