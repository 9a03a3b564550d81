"""Erasing a document or a person from the ledger, and from everything that was made of it.

Each step can be run again, so an erasure that was cut short is finished by the next.
"""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from kobo.admin.erasure_copies import NameSearch, Remains, own_copies, remains_in, rename_in_own_files
from kobo.admin.erasure_plan import Erasure, plan_erasure
from kobo.base.errors import unknown_name
from kobo.base.folder import Folder
from kobo.ledger.reading import ERASE, Reader
from kobo.ledger.row_erasure import erase_rows
from kobo.ledger.store import Ledger
from kobo.memory.index.opening import compact_index
from kobo.memory.index.updating import index_text
from kobo.records.ledger_schema import (
    COUNCIL,
    DOCUMENT,
    DRAFT,
    FORGOTTEN,
    GOLDEN,
    MODEL_CALL,
    TASK,
    WAREHOUSE_TYPES,
)
from kobo.warehouse.store import delete_warehouse, warehouse_lock

# The action of the entry that keeps a name out of later imports. Unlike an erasure, it can be undone.
SUPPRESS = "suppress"
# The warehouse has no raw table of these, but its unpublished tables hold their texts or their agents' names.
_EXTRACTED = {each.name for each in (TASK, DRAFT, GOLDEN, COUNCIL, MODEL_CALL)}


@dataclass(frozen=True)
class ErasureResult:
    erasure: Erasure
    has_dropped_results: bool
    deleted_files: list[Path]
    rewritten_files: list[Path]
    search: NameSearch | None

    def remains(self, folder: Folder) -> Remains:
        """The workspace's files that still hold the name or the text, or that could not be checked."""
        return remains_in(folder, self.erasure, self.search)


def is_unfinished(folder: Folder) -> bool:
    """Whether an earlier erasure was cut short."""
    return _unfinished_marker(folder).exists()


def known_documents(folder: Folder, reader: Reader, documents: Collection[str]) -> set[str]:
    """Those of `documents` that the ledger holds.

    An unknown one is an error, unless an erasure that was cut short may have taken it already.
    """
    known = reader.subjects(DOCUMENT)
    if (missing := set(documents) - known) and not is_unfinished(folder):
        raise unknown_name("document", min(missing), known)
    return known.intersection(documents)


def forget(
    folder: Folder,
    ledger: Ledger,
    documents: Collection[str] = (),
    person: str | None = None,
    also: Collection[str] = (),
) -> ErasureResult:
    """Erase documents or a person. `also` are the doubtful texts that do mean the person."""
    # No refresh may publish what it read before the erasure.
    with warehouse_lock(folder):
        was_unfinished = is_unfinished(folder)
        if person is not None:
            _suppress(ledger, person, also)
        with ledger.write(ERASE) as writer:
            erasure = plan_erasure(writer, known_documents(folder, writer, documents), person, also)
            search = NameSearch(person, erasure.pseudonym) if person and erasure.pseudonym else None
            _unfinished_marker(folder).touch()
            # Files go before the ledger commits, since only its rows show which files are copies.
            for path in (deleted := own_copies(folder, writer, erasure, search)):
                path.unlink(missing_ok=True)
            rewritten = rename_in_own_files(folder, search) if search else []
            if erasure.rows:
                rewrite = erasure.pseudonym.renamed if erasure.pseudonym else dict
                erase_rows(writer, erasure.erased, erasure.rewritten, rewrite)
        has_dropped_results = was_unfinished or any(
            row.kind in WAREHOUSE_TYPES or (search and row.kind == DOCUMENT.name) for row in erasure.rows
        )
        if has_dropped_results or any(row.kind in _EXTRACTED for row in erasure.rows):
            delete_warehouse(folder)
        if has_dropped_results:
            shutil.rmtree(folder.snapshots, ignore_errors=True)
        ledger.compact()
        index_text(folder, ledger)
        compact_index(folder)
        _unfinished_marker(folder).unlink()
    return ErasureResult(erasure, has_dropped_results, deleted, rewritten, search)


def _suppress(ledger: Ledger, person: str, also: Collection[str]) -> None:
    """Store the person's pseudonym before erasing, so that an import meanwhile cannot restore the name."""
    with ledger.write(SUPPRESS) as writer:
        erasure = plan_erasure(writer, person=person, also=also)
        if erasure.rows and erasure.pseudonym:
            writer.append(FORGOTTEN, [erasure.pseudonym.as_record()], can_restore=True)


def _unfinished_marker(folder: Folder) -> Path:
    return folder.root / "erasure-unfinished"
