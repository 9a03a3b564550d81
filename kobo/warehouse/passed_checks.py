"""Recording which tables have passed their checks, and for which load of the ledger and which settings.

Any part of the pipeline can be run alone, so the order of steps does not prove that a table is sound. A step
therefore clears a table's pass before writing it, records a new pass once the checks succeed, and reads only
tables that have passed.
"""

import hashlib
from collections.abc import Iterable

from kobo.base.errors import KoboError
from kobo.settings import Settings
from kobo.warehouse.store import Warehouse

# Recorded like a table's pass when a snapshot is published, and cleared when any table is written.
PUBLISHED = "snapshot"


class PassedChecks:
    """The list of tables that have passed their checks, which is kept in the warehouse."""

    def __init__(self, warehouse: Warehouse, settings: Settings) -> None:
        self._warehouse = warehouse
        self._settings_hash = hashlib.sha256(settings.model_dump_json().encode()).hexdigest()
        warehouse.connection.execute(
            "create table if not exists checked_tables (name VARCHAR, basis VARCHAR)"
        )

    def clear(self, tables: Iterable[str]) -> None:
        """Forget that these tables passed, and that the warehouse was published."""
        self._warehouse.connection.execute(
            "delete from checked_tables where name in (select unnest(?))", [[*tables, PUBLISHED]]
        )

    def set(self, tables: Iterable[str]) -> None:
        """Record that these tables passed, for the current load and settings."""
        names = list(tables)
        self.clear(names)
        self._warehouse.connection.execute(
            "insert into checked_tables select unnest(?::VARCHAR[]), ?", [names, self._current_basis()]
        )

    def has(self, table: str) -> bool:
        """Whether the table has a pass, for any load and settings."""
        return table in self._basis_by_table()

    def require(self, tables: Iterable[str], *, may_be_older: Iterable[str] = ()) -> None:
        """Raise KoboError unless each table passed its checks for the latest load and these settings.

        A table in `may_be_older` may have passed for an earlier load or other settings, or may not exist.
        """
        basis_of, current = self._basis_by_table(), self._current_basis()
        unchecked = [name for name in tables if name not in basis_of or basis_of[name] != current]
        unchecked += [name for name in may_be_older if name not in basis_of and self._warehouse.has(name)]
        if unchecked:
            raise KoboError(
                "These tables have not passed their checks for the latest ledger and settings: "
                f"{', '.join(sorted(unchecked))}. Materialise them first, or run `kobo refresh`."
            )

    def _basis_by_table(self) -> dict[str, str]:
        return dict(self._warehouse.connection.execute("select name, basis from checked_tables").fetchall())

    def _current_basis(self) -> str:
        """Identify what tables are being computed from: the time of the last load, and the settings."""
        loaded_at = self._warehouse.now() if self._warehouse.has("run_context") else None
        return f"{loaded_at} {self._settings_hash}"
