"""Opening a workspace's search index, where its settings put it."""

from contextlib import AbstractContextManager

from kobo.home import Folder
from kobo.memory import index_postgres, index_sqlite
from kobo.memory.index import LAYOUT, Index
from kobo.postgres import schema_of


def open_index(folder: Folder, *, is_for_writing: bool = False) -> AbstractContextManager[Index]:
    """One transaction. Readers wait for nobody."""
    if schema := schema_of(folder, f"index{LAYOUT}"):
        return index_postgres.transaction(schema, is_for_writing)
    return index_sqlite.transaction(folder, is_for_writing)


def compact_index(folder: Folder) -> None:
    """Leave no trace of deleted rows in its files."""
    if schema := schema_of(folder, f"index{LAYOUT}"):
        index_postgres.compact(schema)
    else:
        index_sqlite.compact(folder)
