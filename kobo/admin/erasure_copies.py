"""The workspace's other files: deleting KOBO's own copies of what is erased, and listing what remains."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from kobo.admin.erasure_file_reading import Unreadable, texts_of
from kobo.admin.erasure_plan import Erasure
from kobo.base.folder import Folder
from kobo.importers.documents.formats import PROSE_SUFFIXES
from kobo.importers.documents.importing import read_documents
from kobo.importers.inbox_files import IMPORTED, REASON_SUFFIX, REFUSED
from kobo.importers.rejected_rows import rename_in_rejects
from kobo.ledger.reading import Reader
from kobo.recording.pseudonyms import Pseudonym
from kobo.records.ledger_schema import DOCUMENT
from kobo.records.person_names import glance_for, loosely, unescaped

SURELY, PERHAPS, UNCHECKED = "surely", "perhaps", "unchecked"
# The number that the inbox adds to a second file of the same name, as in "notes (2).md".
_COPY_NUMBER = re.compile(r" \(\d+\)$")


@dataclass
class Remains:
    """The files that an erasure leaves for the user to deal with, since KOBO does not rewrite them."""

    # Those that hold the name.
    holding: list[Path] = field(default_factory=list)
    # Those with the text of an erased document.
    copies: list[Path] = field(default_factory=list)
    unchecked: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class NameSearch:
    """Looks for one person's name in files of any kind."""

    person: str
    pseudonym: Pseudonym

    def look_in(self, path: Path, root: Path) -> str | None:
        """`SURELY` or `PERHAPS` if the file holds the name, `UNCHECKED` if it is unreadable, or None."""
        found, is_prose = (
            self._look_in_text(str(path.relative_to(root).with_suffix(""))),
            path.suffix.lower() in PROSE_SUFFIXES,
        )
        try:
            for text in texts_of(path):
                if found == SURELY:
                    break
                found = self._look_in_text(text, is_prose) or found
        except Unreadable:
            return found or (UNCHECKED if path.exists() else None)
        return found

    def _look_in_text(self, text: str, is_prose: bool = False) -> str | None:
        glance, found = glance_for(self.person), None
        if not glance.search(loosely(text := unescaped(text))):
            return None
        # In prose a name may be broken over two lines. In a table those are two rows.
        lines = text.split("\n")
        for pair in map("\n".join, zip(lines, [*lines[1:], ""], strict=True)) if is_prose else lines:
            if glance.search(loosely(pair)):
                for match in self.pseudonym.name.matches(pair):
                    if not match.doubt:
                        return SURELY
                    found = PERHAPS
        return found


def own_copies(folder: Folder, reader: Reader, erasure: Erasure, search: NameSearch | None) -> list[Path]:
    """The files to delete: KOBO's own copies of what is erased.

    Whatever else they hold is in the ledger too, or can be written again.
    """
    copies = {*_document_copies(folder, reader, erasure), *_datasets(folder, erasure)}
    if erasure.rows:
        copies |= set(folder.root.glob(f"{folder.moved_ledger_file.name}*"))
    if search:
        notes = [path for path in _files(folder.inbox / REFUSED) if path.name.endswith(REASON_SUFFIX)]
        own = [*_files(folder.inbox / IMPORTED), *_files(folder.exports), *_files(folder.cache), *notes]
        # In a table an everyday word is a cell of its own, and the ledger has shown that it is the person.
        doubts = (PERHAPS,) if erasure.rewritten and search.pseudonym.name.is_everyday_word else ()
        for path in own:
            finding = search.look_in(path, folder.root)
            if finding == SURELY or (finding in doubts and _holds_as_a_cell(path, search.person)):
                copies.add(path)
    return sorted(copies)


def rename_in_own_files(folder: Folder, search: NameSearch) -> list[Path]:
    """Put the pseudonym in place of the name in the files of rejected rows, and return those changed."""
    rejects = _files(folder.root / "rejects")
    return [path for path in rejects if rename_in_rejects(path, search.pseudonym.renamed)]


def remains_in(folder: Folder, erasure: Erasure, search: NameSearch | None) -> Remains:
    """Search the workspace's files for what was erased.

    The warehouse, the index and the snapshots are skipped, since they hold only what the ledger does.
    """
    built = (folder.ledger_file.name, folder.warehouse_file.name, folder.index.name, folder.snapshots.name)
    files = [
        path for path in _files(folder.root) if not path.relative_to(folder.root).parts[0].startswith(built)
    ]
    remains = Remains(copies=[path for path, _ in _holding_documents(files, erasure)])
    if search is None:
        # A recovery may have set aside a ledger or an index that holds the document.
        remains.unchecked = sorted(folder.set_aside.glob("*"))
        return remains
    for path in files:
        finding = search.look_in(path, folder.root)
        if finding in (SURELY, PERHAPS):
            # A database is listed with its write-ahead log, whose content will move into it.
            remains.holding += {path, path.with_name(path.name.removesuffix("-wal"))} - {*remains.holding}
        elif finding == UNCHECKED and folder.cache not in path.parents:
            remains.unchecked.append(path)
    return remains


def _holds_as_a_cell(path: Path, person: str) -> bool:
    cell = re.compile(rf'(?:^|[,;\t">]){re.escape(person.strip())}(?:$|[,;\t"<\r])', re.M | re.I)
    with suppress(Unreadable):
        return any(cell.search(text) for text in texts_of(path))
    return False


def _document_copies(folder: Folder, reader: Reader, erasure: Erasure) -> Iterator[Path]:
    """The copies of erased documents. A file stays if a document that is kept also came from it."""
    imported, going = folder.inbox / IMPORTED, set(erasure.documents)
    others = reader.current(DOCUMENT) if going else []
    sources = {(each.get("path"), each["text"]) for each in others if each["document"] not in going}
    for path, texts in _holding_documents([*_files(imported), *_files(folder.exports)], erasure):
        dropped = folder.inbox.resolve() / path.relative_to(imported) if imported in path.parents else path
        places = {str(dropped), str(dropped.with_stem(_COPY_NUMBER.sub("", dropped.stem)))}
        if any(sources.isdisjoint((place, text) for place in places) for text in texts):
            yield path


def _holding_documents(files: list[Path], erasure: Erasure) -> Iterator[tuple[Path, set[str]]]:
    """The files that would give an erased document's text if they were imported, each with those texts."""
    erased = [row.fields for row in erasure.erased if row.kind == DOCUMENT.name and "source" in row.fields]
    suffixes, texts = (
        {Path(each["source"]).suffix.lower() for each in erased},
        {each["text"] for each in erased},
    )
    for path in files:
        if path.suffix.lower() in suffixes and (
            held := texts & {each["text"] for each in read_documents([path])[0]}
        ):
            yield path, held


def _datasets(folder: Folder, erasure: Erasure) -> Iterator[Path]:
    """The files of each exported dataset that rests on an erased row, or whose list of rows is damaged."""
    gone = {row.id for row in erasure.rows}
    for path in folder.exports.rglob("ledger_rows.json") if gone else ():
        with suppress(ValueError):
            if gone.isdisjoint(json.loads(path.read_bytes())):
                continue
        yield from _files(path.parent)


def _files(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.is_file())
