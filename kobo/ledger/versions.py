"""What a record adds to the versions stored under its key. A write and an undo both go by these rules."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from kobo.base.clock import stamp
from kobo.ledger.reading import Version
from kobo.records.record_types import Fields, RecordType

_END_OF_DAY = "T23:59:59.999999Z"


class Change(NamedTuple):
    """A row to store. Of a merged kind, `body` holds only the key and what changed."""

    body: Fields
    known_at: str
    is_correction: bool


def repeated_version(
    kind: RecordType, fields: Fields, versions: Sequence[Version], can_restore: bool
) -> int | None:
    """The place of the latest version that says the same, or None if the record is news.

    A repeat of an older version is no news unless `can_restore`, so that reading an old log again does not
    take back the corrections made since.
    """
    places = range(len(versions))
    for place in reversed(places[-1:] if can_restore else places):
        stored = versions[place].fields
        if fields.items() <= stored.items() if kind.is_merged else fields == stored:
            return place
    return None


def change_of(kind: RecordType, fields: Fields, versions: Sequence[Version], recorded_at: str) -> Change:
    """For a record that is news."""
    if not versions:
        return Change(fields, first_known(kind, fields, recorded_at), False)
    if not kind.is_merged:
        return Change(fields, recorded_at, True)
    latest = versions[-1].fields
    changes = {name: value for name, value in fields.items() if latest.get(name) != value}
    body = {name: fields[name] for name in kind.key if name in fields} | changes
    # Filling a blank is first knowledge, so the order of two files does not matter. A regrade
    # fills one too, but it takes back grades that earlier scores rested on.
    if any(name in latest or name == "is_regraded" for name in changes):
        return Change(body, recorded_at, True)
    return Change(body, first_known(kind, fields, recorded_at), False)


def after(kind: RecordType, change: Change, versions: Sequence[Version], row_id: int) -> Version:
    is_added_to = kind.is_merged and versions
    return Version(row_id, change.known_at, versions[-1].fields | change.body if is_added_to else change.body)


def first_known(kind: RecordType, fields: Fields, recorded_at: str) -> str:
    event_time = fields.get(kind.event_time) if kind.event_time else None
    if event_time is None:
        return recorded_at
    # An outcome dated today with no hour is plainly known already.
    is_ahead = recorded_at < event_time and event_time.endswith(_END_OF_DAY)
    if is_ahead and event_time <= stamp(datetime.fromisoformat(recorded_at) + timedelta(days=1)):
        return recorded_at
    return event_time


def rows_repeated(
    kind: RecordType, fields: Fields, versions: Sequence[Version]
) -> Iterator[tuple[int, tuple[str, ...] | None]]:
    """The rows that hold what the record repeats of the last of `versions`.

    Each comes with the names of the fields repeated, or None for all that the row has.
    """
    latest = versions[-1]
    if not kind.is_merged or (len(versions) == 1 and fields == latest.fields):
        yield latest.row_id, None
        return
    wanted = {name for name, value in fields.items() if latest.fields.get(name) == value} - set(kind.key)
    if not wanted and fields.keys() <= set(kind.key):
        yield versions[0].row_id, ()
    for place in reversed(range(len(versions))):
        before = versions[place - 1].fields if place else {}
        own = {name for name, value in versions[place].fields.items() if before.get(name) != value}
        own -= set(kind.key)
        if found := wanted & own:
            yield versions[place].row_id, None if found == own else tuple(sorted(found))
            wanted -= found
