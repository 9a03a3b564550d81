"""Which tables have passed their checks, and for which reading of the ledger.

Any part of the pipeline can be run alone, so the order of steps proves nothing. A step therefore takes
the mark off a table before writing it, puts it back once the checks pass, and reads only marked tables.
"""

import hashlib
from collections.abc import Iterable

from kobo.base.errors import KoboError
from kobo.settings import Settings
from kobo.warehouse.store import Warehouse

# The mark that says that nothing has been written since the last snapshot.
PUBLISHED = "snapshot"


class PassedChecks:
    def __init__(self, warehouse: Warehouse, settings: Settings) -> None:
        self._warehouse = warehouse
        self._settings_hash = hashlib.sha256(settings.model_dump_json().encode()).hexdigest()
        warehouse.connection.execute(
            "create table if not exists checked_tables (name VARCHAR, basis VARCHAR)"
        )

    def clear(self, tables: Iterable[str]) -> None:
        self._warehouse.connection.execute(
            "delete from checked_tables where name in (select unnest(?))", [[*tables, PUBLISHED]]
        )

    def set(self, tables: Iterable[str]) -> None:
        names = list(tables)
        self.clear(names)
        self._warehouse.connection.execute(
            "insert into checked_tables select unnest(?::VARCHAR[]), ?", [names, self._basis()]
        )

    def has(self, table: str) -> bool:
        return table in self._bases()

    def require(self, tables: Iterable[str], *, may_be_older: Iterable[str] = ()) -> None:
        """Refuse unless each table passed its checks for the ledger as last loaded, with these settings.

        Those in `may_be_older` need only have passed at some time, or be absent.
        """
        bases, basis = self._bases(), self._basis()
        unfit = [name for name in tables if name not in bases or bases[name] != basis]
        unfit += [name for name in may_be_older if name not in bases and self._warehouse.has(name)]
        if unfit:
            raise KoboError(
                "These tables have not passed their checks for the latest ledger and settings: "
                f"{', '.join(sorted(unfit))}. Materialise them first, or run `kobo refresh`."
            )

    def _bases(self) -> dict[str, str]:
        return dict(self._warehouse.connection.execute("select name, basis from checked_tables").fetchall())

    def _basis(self) -> str:
        loaded_at = self._warehouse.now() if self._warehouse.has("run_context") else None
        return f"{loaded_at} {self._settings_hash}"
