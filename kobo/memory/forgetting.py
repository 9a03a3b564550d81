"""Erasing a document or a person from the ledger, and from everything that was made of it."""

import json
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kobo.errors import KoboError, unknown_name
from kobo.home import Folder
from kobo.ingest.inbox import IMPORTED
from kobo.ledger.erase import erase_rows
from kobo.ledger.kinds import ACCESS, DOCUMENT, KINDS, kind_named
from kobo.ledger.reading import ERASE, Reader, Row
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Writer
from kobo.memory.indexing import index_text
from kobo.memory.opening import compact_index
from kobo.warehouse.store import delete_warehouse, warehouse_lock

_SHORTEST_NAME = 3
# Fields that hold KOBO's own words, which a name must not be mistaken for.
_OWN_WORDS = ("status", "origin", "verdict", "layer", "format", "event", "personal", "series")


@dataclass
class Erasure:
    # Records that go whole.
    erased: list[Row] = field(default_factory=list)
    # Records that scores and decisions rest on. They come back with a pseudonym in place of the name.
    rewritten: list[Row] = field(default_factory=list)
    name: re.Pattern[str] | None = None

    def counts(self) -> dict[str, Counter[str]]:
        return {
            "erased": Counter(row.kind for row in self.erased),
            "renamed": Counter(row.kind for row in self.rewritten),
        }

    @property
    def documents(self) -> list[str]:
        return sorted({row.subject for row in self.erased if row.kind == DOCUMENT.name})


@dataclass(frozen=True)
class Forgotten:
    erasure: Erasure
    has_dropped_results: bool
    deleted_files: list[Path]
    # Files that still hold the name, and that KOBO does not rewrite.
    remaining_files: list[Path]


def plan_erasure(reader: Reader, documents: Iterable[str] = (), person: str | None = None) -> Erasure:
    """Undone rows count too, since their content is still there."""
    names, erasure = set(documents), Erasure()
    if missing := names - (known := reader.subjects(DOCUMENT)):
        raise unknown_name("document", min(missing), known)
    if person is not None:
        erasure.name = _pattern(person)
        found = {
            (row.kind, row.subject)
            for row in reader.every_row(containing=_needle(person))
            if _mentions(row, erasure.name)
        }
        if not found and not names:
            raise KoboError(f"No record mentions {person!r}.")
        names |= {subject for kind, subject in found if kind == DOCUMENT.name}
        for kind in {kind for kind, _ in found} - {DOCUMENT.name, ACCESS.name}:
            rows = reader.rows_about(kind, {subject for its_kind, subject in found if its_kind == kind})
            (erasure.erased if kind_named(kind).is_derived else erasure.rewritten).extend(rows)
    derived: dict[int, Row] = {}
    citing = [row for row in reader.every_row(containing='"cites":') if "cites" in row.fields]
    # A fact may have been distilled from a document, and be cited in its turn.
    while more := [
        row for row in citing if row.id not in derived and names.intersection(row.fields["cites"])
    ]:
        derived |= {row.id: row for row in more}
        names |= {row.subject for row in more if row.kind == DOCUMENT.name}
    # A record goes with all its versions, since a later one may only add to the first.
    for kind in {row.kind for row in derived.values() if kind_named(row.kind).is_merged}:
        derived |= {
            row.id: row
            for row in reader.rows_about(
                kind, {each.subject for each in derived.values() if each.kind == kind}
            )
        }
    own = [row for kind in (DOCUMENT, ACCESS) for row in reader.rows_about(kind.name, names)]
    gone = {row.id: row for row in (*erasure.erased, *own, *derived.values())}
    erasure.erased, erasure.rewritten = (
        list(gone.values()),
        [row for row in erasure.rewritten if row.id not in gone],
    )
    return erasure


def forget(
    folder: Folder, ledger: Ledger, documents: Iterable[str] = (), person: str | None = None
) -> Forgotten:
    # No refresh may publish what it read before the erasure.
    with warehouse_lock(folder):
        with ledger.write(ERASE) as writer:
            erasure = plan_erasure(writer, documents, person)
            _rewrite(writer, erasure)
            erase_rows(writer, [row.id for row in (*erasure.erased, *erasure.rewritten)])
        has_dropped_results = any(row.kind in KINDS for row in erasure.rewritten)
        if has_dropped_results:
            delete_warehouse(folder)
            shutil.rmtree(folder.snapshots, ignore_errors=True)
        ledger.compact()
        index_text(folder, ledger)
        compact_index(folder)
        deleted = sorted(_copies(folder, erasure))
        for path in deleted:
            path.unlink()
    remaining = [path for path in _files(folder.root) if erasure.name and _holds(path, erasure.name)]
    return Forgotten(erasure, has_dropped_results, deleted, remaining)


def _rewrite(writer: Writer, erasure: Erasure) -> None:
    removed, pseudonym = writer.removed_rows(), f"person-{secrets.token_hex(3)}"

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {renamed(name): renamed(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(renamed, value))
        return erasure.name.sub(pseudonym, value) if erasure.name and isinstance(value, str) else value

    for row in sorted(erasure.rewritten):
        if row.id not in removed:
            fields = {
                name: value if name in _OWN_WORDS else renamed(value) for name, value in row.fields.items()
            }
            writer.restate(kind_named(row.kind), fields, row.known_at, row.is_correction)


def _pattern(person: str) -> re.Pattern[str]:
    if len(person.strip()) < (_SHORTEST_NAME if person.isascii() else 2) or not re.search(r"[^\W\d]", person):
        raise KoboError(
            f"{person!r} is too short to tell from other words. Give a whole name or an email address."
        )
    return re.compile(r"(?<![a-z0-9])" + r"\s+".join(map(re.escape, person.split())) + r"(?![a-z0-9])", re.I)


def _needle(person: str) -> str:
    """The part of a name that a database can match without regard to case."""
    return max(re.findall(r"[A-Za-z0-9]+", person), key=len, default="")


def _mentions(row: Row, name: re.Pattern[str]) -> bool:
    return any(
        name.search(text)
        for key, value in row.fields.items()
        if key not in _OWN_WORDS
        for text in _texts(value)
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(each)


def _copies(folder: Folder, erasure: Erasure) -> set[Path]:
    """Files that KOBO kept or wrote, and that hold what was erased."""
    kept = [*_files(folder.inbox / IMPORTED), *_files(folder.root / "rejects")]
    sources = {Path(row.fields.get("source", "")) for row in erasure.erased if row.kind == DOCUMENT.name} - {
        Path()
    }
    # A second file of one name is kept under a numbered one.
    shapes = [re.compile(rf"{re.escape(each.stem)}(\W+\d+\W?)?{re.escape(each.suffix)}") for each in sources]
    copies = {path for path in kept if any(shape.fullmatch(path.name) for shape in shapes)}
    copies |= set(folder.root.glob(f"{folder.moved_ledger_file.name}*"))
    exported = _files(folder.exports)
    if erasure.name:
        copies |= {path for path in (*kept, *exported) if _holds(path, erasure.name)}
    # A dataset lists the ledger rows behind it, and goes whole.
    gone = {row.id for row in (*erasure.erased, *erasure.rewritten)}
    for path in exported:
        if path.name == "ledger_rows.json" and gone.intersection(
            json.loads(path.read_text(encoding="utf-8"))
        ):
            copies.update(_files(path.parent))
    return copies


def _files(root: Path) -> list[Path]:
    return [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]


def _holds(path: Path, name: re.Pattern[str]) -> bool:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            tail = ""
            while block := file.read(2**22):
                if name.search(tail + block):
                    return True
                tail = block[-200:]
    except FileNotFoundError:
        pass
    return False
