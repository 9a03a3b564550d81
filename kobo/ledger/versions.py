"""Deciding whether a record is new, a repeat or a correction, given the versions stored under its key.

Writing and undoing both use these rules, so an undo replays writes just as they first ran.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from kobo.base.clock import stamp
from kobo.ledger.reading import Version
from kobo.records.ledger_schema import RecordType
from kobo.records.typed_records import Fields

_END_OF_DAY = "T23:59:59.999999Z"


class Change(NamedTuple):
    """A row to store. If it updates a merged record, `body` has only the key and the changed fields."""

    body: Fields
    known_at: str
    is_correction: bool


def repeated_version(
    record_type: RecordType, fields: Fields, versions: Sequence[Version], can_restore: bool
) -> int | None:
    """Return the index of the latest version that this record repeats, or None if it must be stored.

    Matching an older version counts as a repeat, so that importing an old log again does not reverse the
    corrections made since. With `can_restore` only the newest version is compared, so an older one can be
    restored.
    """
    places = range(len(versions))
    for place in reversed(places[-1:] if can_restore else places):
        stored = versions[place].fields
        if fields.items() <= stored.items() if record_type.is_merged else fields == stored:
            return place
    return None


def change_of(
    record_type: RecordType, fields: Fields, versions: Sequence[Version], recorded_at: str
) -> Change:
    """Return the row to store for a record that repeats no stored version."""
    if not versions:
        return Change(fields, first_known(record_type, fields, recorded_at), False)
    if not record_type.is_merged:
        return Change(fields, recorded_at, True)
    latest = versions[-1].fields
    changes = {name: value for name, value in fields.items() if latest.get(name) != value}
    body = {name: fields[name] for name in record_type.key if name in fields} | changes
    # Filling in a missing field is not a correction, so two files give the same result in either order. A
    # regrade is the exception, because it withdraws grades that earlier scores rested on.
    if any(name in latest or name == "is_regraded" for name in changes):
        return Change(body, recorded_at, True)
    return Change(body, first_known(record_type, fields, recorded_at), False)


def after(record_type: RecordType, change: Change, versions: Sequence[Version], row_id: int) -> Version:
    """Return the version of the record that results from storing `change` on top of `versions`."""
    is_merged_in = record_type.is_merged and versions
    return Version(
        row_id, change.known_at, versions[-1].fields | change.body if is_merged_in else change.body
    )


def first_known(record_type: RecordType, fields: Fields, recorded_at: str) -> str:
    """Return when a record counts as first known: its event time, or `recorded_at` if it has none."""
    event_time = fields.get(record_type.event_time) if record_type.event_time else None
    if event_time is None:
        return recorded_at
    # A date with no time means the end of that day. But an outcome dated today is known as soon as it is
    # recorded.
    is_in_future = recorded_at < event_time and event_time.endswith(_END_OF_DAY)
    if is_in_future and event_time <= stamp(datetime.fromisoformat(recorded_at) + timedelta(days=1)):
        return recorded_at
    return event_time


def rows_repeated(
    record_type: RecordType, fields: Fields, versions: Sequence[Version]
) -> Iterator[tuple[int, tuple[str, ...] | None]]:
    """Yield the ids of the rows that hold the values which this record shares with the last of `versions`.

    Each id comes with the names of the fields repeated, or with None if all of that row's fields are.
    """
    latest = versions[-1]
    if not record_type.is_merged or (len(versions) == 1 and fields == latest.fields):
        yield latest.row_id, None
        return
    unlocated = {name for name, value in fields.items() if latest.fields.get(name) == value} - set(
        record_type.key
    )
    if not unlocated and fields.keys() <= set(record_type.key):
        yield versions[0].row_id, ()
    for place in reversed(range(len(versions))):
        before = versions[place - 1].fields if place else {}
        set_by_row = {name for name, value in versions[place].fields.items() if before.get(name) != value}
        set_by_row -= set(record_type.key)
        if found := unlocated & set_by_row:
            yield versions[place].row_id, None if found == set_by_row else tuple(sorted(found))
            unlocated -= found
