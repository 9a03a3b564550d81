"""Importing documents. An unreadable file is reported, and the others are stored in one transaction."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kobo.base.clock import stamp, to_utc
from kobo.base.errors import KoboError, unknown_name
from kobo.importers.cells.dates import date_order, read_moment
from kobo.importers.documents.formats import ids_in, read_document, storable
from kobo.importers.files.json_rows import BrokenRow
from kobo.importers.files.sheets import files_under, open_sheets
from kobo.importers.options import ImportOptions
from kobo.importers.tables.header import folded
from kobo.ledger.reading import IMPORT, Version
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Receipt, Writer
from kobo.records.ledger_schema import ACCESS, CAUSAL_FIELDS, DOCUMENT
from kobo.records.personal_data import personal_data
from kobo.records.refusals import BadValue, Refusal, quoted
from kobo.records.typed_records import Fields

LINES_SUFFIXES = (".jsonl", ".ndjson")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__")
_LINE_FIELDS = {
    folded(name): name for name in ("id", "text", "title", "author", "thread", "created_at", *CAUSAL_FIELDS)
}


@dataclass
class DocumentImport:
    receipt: Receipt = field(default_factory=Receipt)
    refusals: list[str] = field(default_factory=list)
    # The kinds of personal data in each document that now waits for consent.
    held: dict[str, list[str]] = field(default_factory=dict)
    undated: int = 0


def read_documents(paths: Sequence[Path], root: Path | None = None) -> tuple[list[Fields], list[str]]:
    """Return the documents in these files and folders, and a message for each file that was refused.

    A document's id is its path relative to `root`, or else to the folder that was given.
    """
    documents: list[Fields] = []
    refusals = []
    for path in paths:
        files = files_under(path, _SKIPPED_FOLDERS) if path.is_dir() else [path]
        if not files:
            refusals.append(f"{path} holds no files.")
        for file in files:
            name = file.relative_to(root or (path if path.is_dir() else path.parent)).as_posix()
            try:
                if file.suffix.lower() in LINES_SUFFIXES:
                    documents += [each | {"source": storable(name)} for each in list(_lines(file))]
                else:
                    place = {"document": name, "source": name, "path": str(file.resolve())}
                    documents.append(
                        read_document(file) | {key: storable(value) for key, value in place.items()}
                    )
            except Refusal as refusal:
                refusals.append(
                    f"{refusal}"
                    + " None of that file was imported." * (file.suffix.lower() in LINES_SUFFIXES)
                )
    return documents, refusals


def store_documents(
    ledger: Ledger,
    documents: Sequence[Fields],
    *,
    has_consent: bool = False,
    is_private: bool = False,
    action: str = IMPORT,
) -> DocumentImport:
    with ledger.write(action) as writer:
        return append_documents(writer, documents, has_consent=has_consent, is_private=is_private)


def append_documents(
    writer: Writer, documents: Sequence[Fields], *, has_consent: bool = False, is_private: bool = False
) -> DocumentImport:
    stored = {each["document"]: each for each in writer.current(DOCUMENT, _possible_ids(documents))}
    known = set(stored)
    batch: dict[str, Fields] = {}
    for fields in documents:
        name = _own_id(fields, stored)
        fields = fields | {"document": name}
        if personal := personal_data("\n".join(fields.get(part, "") for part in ("title", "author", "text"))):
            fields["personal"] = personal
        # The same content from another path is not a new version.
        if name in stored and _content(stored[name]) == _content(fields):
            fields = stored[name]
        batch[name] = stored[name] = fields
    writer.append(DOCUMENT, list(batch.values()), can_restore=True)
    flagged = [name for name, fields in batch.items() if "personal" in fields]
    if has_consent:
        _consent(writer, flagged)
    if is_private:
        writer.append(ACCESS, [{"document": name, "is_private": True} for name in batch], can_restore=True)
    access = {each["document"]: each for each in writer.current(ACCESS, flagged)}
    held = {
        name: versions[-1].fields["personal"]
        for (name,), versions in writer.versions(DOCUMENT, flagged).items()
        if is_held(versions[-1], access.get(name, {}))
    }
    undated = sum("created_at" not in fields for name, fields in batch.items() if name not in known)
    return DocumentImport(writer.receipt, held=held, undated=undated)


def is_held(version: Version, access: Fields) -> bool:
    """Return whether this version holds personal data that no consent covers yet."""
    return "personal" in version.fields and version.row_id > access.get("consented_through", 0)


def set_access(
    ledger: Ledger, names: Sequence[str], *, has_consent: bool = False, is_private: bool | None = None
) -> None:
    with ledger.write("access") as writer:
        found = {name for (name,) in writer.versions(DOCUMENT, names)}
        if missing := [name for name in names if name not in found]:
            raise unknown_name("document", missing[0], writer.subjects(DOCUMENT))
        if has_consent:
            _consent(writer, names)
        if is_private is not None:
            writer.append(
                ACCESS, [{"document": name, "is_private": is_private} for name in names], can_restore=True
            )


def _consent(writer: Writer, names: Sequence[str]) -> None:
    """Record consent for the versions stored so far. A later version with personal data is held again."""
    latest = writer.versions(DOCUMENT, names).items()
    writer.append(
        ACCESS, [{"document": name, "consented_through": versions[-1].row_id} for (name,), versions in latest]
    )


def _content(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if name not in ("path", "source")}


def _ids_of(fields: Fields) -> list[str]:
    """Return a document's candidate ids: the one asked for, then ever longer suffixes of its path."""
    parts = Path(fields["path"]).parts[1:] if "path" in fields else ()
    return [fields["document"], *("/".join(parts[-count:]) for count in range(1, len(parts) + 1))]


def _possible_ids(documents: Sequence[Fields]) -> set[str]:
    return {name for fields in documents for name in _ids_of(fields)}


def _own_id(fields: Fields, stored: dict[str, Fields]) -> str:
    """Choose a document's id: the one that its file had before, or else one that no other file uses."""
    if "path" not in fields:
        return fields["document"]
    names = _ids_of(fields)
    if known := [name for name in names if stored.get(name, {}).get("path") == fields["path"]]:
        return known[0]

    def is_free(name: str) -> bool:
        other = stored.get(name, {})
        return "path" not in other or other["text"] == fields["text"] or not Path(other["path"]).exists()

    return next((name for name in names if len(name) >= len(names[0]) and is_free(name)), fields["path"])


def _lines(path: Path) -> Iterator[Fields]:
    sheet = open_sheets(path, ImportOptions())[0]
    rows = sheet.rows()
    names = [_LINE_FIELDS.get(folded(name)) for name in next(rows)[1]]
    seen: dict[str, Fields] = {}
    for number, cells in rows:
        place = f"{path}, {sheet.unit} {number}"
        if isinstance(cells, BrokenRow):
            raise Refusal(f"{place} is not a JSON object.")
        given = {
            name: storable(cell.strip())
            for name, cell in zip(names, cells, strict=True)
            if name and cell.strip()
        }
        if missing := [name for name in ("id", "text") if name not in given]:
            raise Refusal(f"{place} has no {missing[0]}.")
        fields = _line_fields(given, place)
        if seen.setdefault(fields["document"], fields) != fields:
            raise Refusal(f"{place} repeats the id {quoted(fields['document'])} with other content.")
        yield fields


def _line_fields(given: Fields, place: str) -> Fields:
    fields = {"document": given.pop("id"), "format": "markdown", **given}
    for name in CAUSAL_FIELDS:
        if name in fields:
            try:
                fields[name] = ids_in(
                    json.loads(fields[name]) if fields[name].startswith("[") else fields[name]
                )
            except ValueError:
                raise Refusal(f"{place}: {name} is neither an id nor a list of ids.") from None
    if text := fields.get("created_at"):
        try:
            if date_order(text) == "either":
                raise BadValue("could be day or month first. Write it as 2024-04-03")
            fields["created_at"] = stamp(to_utc(read_moment(text, date_order(text) or "mdy")))
        except (BadValue, KoboError) as error:
            raise Refusal(f"{place}: created_at {quoted(text)} {error}.") from None
    return fields
