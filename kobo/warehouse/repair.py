"""Noticing a warehouse that cannot be built on. It holds nothing that the ledger cannot give back."""

import duckdb

from kobo.base.folder import Folder
from kobo.warehouse.store import delete_warehouse, open_warehouse, quoted

_OTHER_CAUSES = ("no space left", "disk quota", "could not set lock")


def discard_if_damaged(folder: Folder) -> bool:
    """Delete the warehouse unless every block of it can be read. Needs the warehouse lock."""
    if not folder.warehouse_file.exists():
        # A log left without its database would be replayed into the new one.
        delete_warehouse(folder)
        return False
    try:
        with open_warehouse(folder) as warehouse:
            for (table,) in warehouse.connection.execute("select table_name from duckdb_tables()").fetchall():
                warehouse.connection.execute(f"select max(hash(columns(*))) from {quoted(table)}").fetchall()
    except duckdb.Error as error:
        if not is_cured_by_rebuilding(error):
            raise
        delete_warehouse(folder)
        return True
    return False


def is_cured_by_rebuilding(error: duckdb.Error) -> bool:
    return not any(cause in str(error).lower() for cause in _OTHER_CAUSES)
