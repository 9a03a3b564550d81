"""The published result tables: Parquet files in a folder that one atomic rename makes current."""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kobo.base.errors import KoboError, unknown_name
from kobo.base.folder import Folder
from kobo.records.ledger_schema import WAREHOUSE_TYPES
from kobo.records.typed_records import Call
from kobo.settings import Settings

if TYPE_CHECKING:
    from kobo.ledger.audit_chain import Entry
    from kobo.ledger.reading import Reader
    from kobo.warehouse.store import Warehouse

_CHANGES_RESULTS = ("undo", "erase", "promotion", "rollback")
_POINTER = "CURRENT"
_MANIFEST = "manifest.json"
_ROWS_PER_GROUP = 20_000
_PARQUET_END = b"PAR1"
_CALL_AMOUNTS = dict.fromkeys(Call.amounts(), pa.float64())
_OF_FORECASTS = {
    **dict.fromkeys(("estimate", "loss", "brier"), pa.float64()),
    "probabilities": pa.string(),
}
# A snapshot of an earlier release may lack these. They read as empty until the next refresh.
_LATER_COLUMNS = {
    "calls": {
        "transcript_row": pa.int64(),
        "import_entry": pa.int64(),
        "quantiles": pa.string(),
        **_CALL_AMOUNTS,
        **_OF_FORECASTS,
    },
    "graded_call_versions": {"tags": pa.string()},
    "graded_calls": {"tags": pa.string(), "answer_grade": pa.float64(), **_CALL_AMOUNTS, **_OF_FORECASTS},
    "questions": {
        **dict.fromkeys(("outcome_doubt", "kind", "unit"), pa.string()),
        **dict.fromkeys(("outcome_value", "tolerance"), pa.float64()),
    },
    "agent_report": {
        **dict.fromkeys(("superseded", "void", "further_samples"), pa.float64()),
        "measure": pa.string(),
        **_CALL_AMOUNTS,
    },
}


class SnapshotDamaged(KoboError):
    def __init__(self, what: str) -> None:
        super().__init__(f"The published results are damaged: {what}. `kobo refresh` rebuilds them.")


@contextmanager
def _reading(file_name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid):
        raise SnapshotDamaged(f"{file_name} cannot be read") from None


@dataclass(frozen=True)
class Snapshot:
    """The tables that one refresh published. Its moments are naive datetimes in UTC."""

    version: str
    computed_at: datetime
    entry_id: int
    entry_hash: str
    settings: Settings
    # Each table's file, mapped into memory, so that it outlives a refresh that deletes it.
    files: Mapping[str, pa.Buffer]
    # The questions with a record that was still in the future, each with the moment when it counts.
    coming_due: Mapping[str, datetime] = field(default_factory=dict)
    _metadata: dict[str, pq.FileMetaData] = field(default_factory=dict)

    @property
    def is_of_an_earlier_release(self) -> bool:
        """Whether it lacks columns that scores need, because an earlier release published it."""
        return bool(self._absent_columns("graded_call_versions"))

    @property
    def is_provisional(self) -> bool:
        """Whether it takes in records that no refresh has checked."""
        return False

    @property
    def is_whole(self) -> bool:
        """Whether its daily tables all rest on the same records."""
        return True

    @property
    def regraded_questions(self) -> frozenset[str]:
        """The questions that have been graded anew since the refresh."""
        return frozenset()

    def _absent_columns(self, name: str) -> dict[str, pa.DataType]:
        """The columns of `_LATER_COLUMNS` that this table's file does not have, with their types."""
        if name not in _LATER_COLUMNS or name not in self.files:
            return {}
        if name not in self._metadata:
            with _reading(f"{name}.parquet"):
                self._metadata[name] = pq.read_metadata(self._content(name))
        stored = self._metadata[name].schema.names
        return {column: type_ for column, type_ in _LATER_COLUMNS[name].items() if column not in stored}

    def _content(self, name: str) -> pa.BufferReader:
        return pa.BufferReader(self.files[name])

    def is_of(self, reader: "Reader") -> bool:
        """Whether it was computed from an earlier state of this ledger, and not from another."""
        last_read = reader.entry(self.entry_id)
        return self.entry_id == 0 or (last_read is not None and last_read.hash == self.entry_hash)

    def is_behind(self, reader: "Reader") -> bool:
        """Whether the ledger has changed in a way that bears on the results."""
        return (
            not self.is_of(reader)
            or self.is_of_an_earlier_release
            or any(map(bears_on_results, reader.entries(after=self.entry_id)))
        )

    def row_count(self, name: str) -> int:
        with _reading(f"{name}.parquet"):
            return (self._metadata.get(name) or pq.read_metadata(self._content(name))).num_rows

    def table(self, name: str, columns: Sequence[str] | None = None, **equal_to: object) -> pd.DataFrame:
        """A table, or only the rows whose columns equal the given values."""
        return self.arrow(name, columns, equal_to).to_pandas(date_as_object=False)

    def arrow(
        self,
        name: str,
        columns: Sequence[str] | None,
        equal_to: Mapping[str, object],
        coded: Sequence[str] = (),
    ) -> pa.Table:
        """Like `table`, in Arrow. Columns in `coded` are dictionary-encoded, which suits repeated text."""
        if name not in self.files:
            if name == "monthly_reviews":
                raise KoboError(
                    "No month has been reviewed yet. `kobo refresh monthly` reviews the last one, and a "
                    "backfill of monthly_reviews in Dagster any others."
                )
            raise KoboError(
                f"{unknown_name('table', name, self.files)} `kobo refresh weekly` computes them all."
            )
        absent = self._absent_columns(name)
        coded = [column for column in coded if column not in absent]
        with _reading(f"{name}.parquet"):
            known = self._metadata.get(name)
            file = pq.ParquetFile(self._content(name), metadata=known, read_dictionary=coded)
            self._metadata[name] = metadata = file.metadata
            groups = [group for group in range(file.num_row_groups) if _may_hold(metadata, group, equal_to)]
            rows = file.read_row_groups(groups, columns and list(dict.fromkeys([*columns, *equal_to])))
        for column, type_ in absent.items():
            rows = rows.append_column(column, pa.nulls(len(rows), type_))
        return narrowed(rows, columns, equal_to)


def narrowed(rows: pa.Table, columns: Sequence[str] | None, equal_to: Mapping[str, object]) -> pa.Table:
    for column, value in equal_to.items():
        rows = rows.filter(pc.is_in(rows[column], pa.array([value])))
    return rows.select(columns) if columns else rows


def bears_on_results(entry: "Entry") -> bool:
    return entry.action in _CHANGES_RESULTS or bool(WAREHOUSE_TYPES.keys() & entry.details["kinds"])


def _may_hold(metadata: pq.FileMetaData, group: int, equal_to: Mapping[str, object]) -> bool:
    """Whether a row group's minimum and maximum allow it to hold each wanted text."""
    for column, value in equal_to.items():
        seen = metadata.row_group(group).column(metadata.schema.names.index(column)).statistics
        if isinstance(value, str) and seen and seen.has_min_max and not seen.min <= value <= seen.max:
            return False
    return True


def current_version(folder: Folder) -> str | None:
    """The name of the current snapshot's folder, or None if there is no pointer to one."""
    try:
        return (folder.snapshots / _POINTER).read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return None


def open_snapshot(folder: Folder) -> Snapshot | None:
    """Open the current snapshot, or return None if nothing is published.

    Raises SnapshotDamaged if a file is missing or cut short.
    """
    while (version := current_version(folder)) is not None:
        try:
            return _open_version(folder.snapshots, version)
        except SnapshotDamaged:
            # If the version has changed, a refresh replaced it while it was being opened, so try again.
            if current_version(folder) == version:
                raise
    # There is no pointer. A version's folder holds its own pointer until it is published, so a
    # folder without one means that the pointer was lost.
    manifests = folder.snapshots.glob(f"*/{_MANIFEST}")
    if all(path.with_name(_POINTER).exists() for path in manifests):
        return None
    if current_version(folder) is None:
        raise SnapshotDamaged(f"{_POINTER} is missing")
    return open_snapshot(folder)


def sound_snapshot(folder: Folder) -> Snapshot | None:
    """Open the current snapshot, or return None if there is none or it is damaged."""
    try:
        return open_snapshot(folder)
    except SnapshotDamaged:
        return None


def _open_version(snapshots: Path, version: str) -> Snapshot:
    if not version.isdigit() or not (path := snapshots / version).is_dir():
        raise SnapshotDamaged(f"{_POINTER} names no snapshot")
    try:
        manifest = json.loads((path / _MANIFEST).read_text(encoding="utf-8"))
        computed_at = datetime.fromisoformat(manifest["computed_at"])
        entry_id, entry_hash, tables = manifest["entry_id"], manifest["entry_hash"], list(manifest["tables"])
        settings = Settings.model_validate(manifest["settings"])
        due = {name: datetime.fromisoformat(at) for name, at in dict(manifest.get("coming_due", {})).items()}
    except (OSError, ValueError, KeyError, TypeError):
        raise SnapshotDamaged(f"{_MANIFEST} cannot be read") from None
    files = {name: _memory_mapped(path / f"{name}.parquet") for name in tables}
    return Snapshot(version, computed_at, entry_id, entry_hash, settings, files, due)


def _memory_mapped(path: Path) -> pa.Buffer:
    with _reading(path.name):
        file = pa.memory_map(str(path))
        start = file.size() - len(_PARQUET_END)
        if start <= 0 or file.read_at(len(_PARQUET_END), start) != _PARQUET_END:
            raise SnapshotDamaged(f"{path.name} is cut short")
        file.seek(0)
        return file.read_buffer()


def publish(
    warehouse: "Warehouse", folder: Folder, tables: Iterable[str], settings: Settings
) -> dict[str, int]:
    """Make these tables the current snapshot and return their row counts. Needs the warehouse lock.

    A table that the warehouse lacks keeps its last published rows, so that a rebuilt warehouse does
    not hide the weekly results until their job next runs. Damaged rows are not kept.
    """
    previous, counts = current_version(folder), {}
    with _new_version(folder) as target:
        for name in tables:
            path = target / f"{name}.parquet"
            if warehouse.has(name):
                warehouse.connection.table(name).write_parquet(str(path), row_group_size=_ROWS_PER_GROUP)
            elif previous and _is_readable(earlier := folder.snapshots / previous / path.name):
                shutil.copyfile(earlier, path)
            else:
                continue
            counts[name] = pq.read_metadata(path).num_rows
        context = warehouse.read("run_context").iloc[0]
        manifest = {
            "computed_at": context["now"].isoformat(),
            "entry_id": int(context["entry_id"]),
            "entry_hash": context["entry_hash"],
            "settings": settings.model_dump(mode="json"),
            "tables": counts,
            "coming_due": {name: at.isoformat() for name, at in warehouse.coming_due().items()},
        }
        (target / _MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    return counts


def add_table(folder: Folder, current: Snapshot, name: str, rows: pd.DataFrame) -> None:
    """Publish the current snapshot again with one table added or replaced. Needs the warehouse lock."""
    source = folder.snapshots / current.version
    manifest = json.loads((source / _MANIFEST).read_text(encoding="utf-8"))
    manifest["tables"][name] = len(rows)
    with _new_version(folder) as target:
        for other in current.files.keys() - {name}:
            shutil.copyfile(source / f"{other}.parquet", target / f"{other}.parquet")
        pq.write_table(pa.Table.from_pandas(rows, preserve_index=False), target / f"{name}.parquet")
        (target / _MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


@contextmanager
def _new_version(folder: Folder) -> Iterator[Path]:
    """A folder to fill, which becomes the current snapshot if the block succeeds."""
    previous = current_version(folder)
    target = folder.snapshots / f"{time.time_ns():020d}"
    target.mkdir(parents=True)
    try:
        (target / _POINTER).write_text(target.name, encoding="utf-8")
        yield target
        for path in [*target.iterdir(), target]:
            _flush(path)
    except BaseException:
        shutil.rmtree(target, ignore_errors=True)
        raise
    (target / _POINTER).replace(folder.snapshots / _POINTER)
    _flush(folder.snapshots)
    for path in folder.snapshots.iterdir():
        # The one just replaced stays for any reader that is opening it at this instant.
        if path.is_dir() and path.name not in (target.name, previous):
            shutil.rmtree(path, ignore_errors=True)


def _is_readable(path: Path) -> bool:
    try:
        pq.ParquetFile(path).scan_contents()
    except (OSError, ValueError):
        return False
    return True


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
