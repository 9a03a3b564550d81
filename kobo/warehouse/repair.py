"""Finding and deleting a damaged warehouse. Nothing is lost, since the ledger can rebuild all of it."""

import duckdb

from kobo.base.folder import Folder
from kobo.warehouse.store import delete_warehouse, open_warehouse, quoted

_CAUSES_OTHER_THAN_DAMAGE = ("no space left", "disk quota", "could not set lock")


def discard_if_damaged(folder: Folder) -> bool:
    """Read every table in full, and delete the warehouse if that fails. Return whether it was damaged.

    The caller must hold `warehouse_lock`.
    """
    if not folder.warehouse_file.exists():
        # A write-ahead log left without its database would be replayed into the new one.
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
    """Whether a new warehouse would avoid this error. It would not help with a full disk or a held lock."""
    return not any(cause in str(error).lower() for cause in _CAUSES_OTHER_THAN_DAMAGE)
