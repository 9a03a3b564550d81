"""Opening a workspace's search index, in SQLite or PostgreSQL as its settings say."""

from contextlib import AbstractContextManager

from kobo.base.folder import Folder
from kobo.memory.index import postgres, sqlite
from kobo.memory.index.interface import LAYOUT, Index
from kobo.settings.database import schema_of


def open_index(folder: Folder, *, is_for_writing: bool = False) -> AbstractContextManager[Index]:
    """Open one transaction on the index. A reader is never blocked by a writer."""
    if schema := schema_of(folder, f"index{LAYOUT}"):
        return postgres.transaction(schema, is_for_writing)
    return sqlite.transaction(folder, is_for_writing)


def compact_index(folder: Folder) -> None:
    """Rewrite the index's files, so that no trace of deleted rows remains in them."""
    if schema := schema_of(folder, f"index{LAYOUT}"):
        postgres.compact(schema)
    else:
        sqlite.compact(folder)
