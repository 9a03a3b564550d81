"""Opening a workspace's search index, where its settings put it."""

from contextlib import AbstractContextManager

from kobo.base.folder import Folder
from kobo.memory.index import postgres, sqlite
from kobo.memory.index.interface import LAYOUT, Index
from kobo.settings.database import schema_of


def open_index(folder: Folder, *, is_for_writing: bool = False) -> AbstractContextManager[Index]:
    """One transaction. Readers wait for nobody."""
    if schema := schema_of(folder, f"index{LAYOUT}"):
        return postgres.transaction(schema, is_for_writing)
    return sqlite.transaction(folder, is_for_writing)


def compact_index(folder: Folder) -> None:
    """Leave no trace of deleted rows in its files."""
    if schema := schema_of(folder, f"index{LAYOUT}"):
        postgres.compact(schema)
    else:
        sqlite.compact(folder)
