"""Moving a workspace's ledger from its SQLite file to PostgreSQL. A move cut short can be run again."""

from collections.abc import Mapping
from pathlib import Path

import tomlkit
from sqlalchemy import Connection

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.copying import replace_contents
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.ledger.tables import entries, reservations
from kobo.ledger.verify import Verification, verify, verify_from
from kobo.settings import TeamSettings
from kobo.settings.database import schema_of
from kobo.settings.rewriting import without_team
from kobo.settings.workspace import team_settings


def move_to_team(folder: Folder, team: TeamSettings) -> Verification:
    schema = schema_of(folder, "ledger", team.database_url)
    assert schema
    if not folder.ledger_file.exists():
        if (current_url := team_settings(folder).database_url) not in (None, team.database_url):
            raise KoboError(
                f"The ledger is in {current_url} already. To change servers, back it up, "
                "restore it, and move that."
            )
        target = Ledger(folder.create().ledger_file, schema=schema, folder=folder)
        _write_settings(folder.settings_file, team.model_dump(exclude_none=True))
        return verify(target)
    source, target = Ledger(folder.ledger_file, folder=folder), Ledger(folder.ledger_file, schema=schema)
    with source.change() as old:
        with target.change() as new:
            if (head := Reader(new).head()) and head != Reader(old).entry(head.id):
                raise KoboError(f"{schema} holds another ledger. Use another database or workspace name.")
            replace_contents(old, new)
            copied = verify_from(Reader(new))
            if not copied.is_intact:
                raise KoboError(f"The ledger is damaged, and was not moved. {copied.problems[0]}")
        _refuse_writes(old)
    _write_settings(folder.settings_file, team.model_dump(exclude_none=True))
    # This folds the write-ahead log into the file.
    source.compact()
    folder.ledger_file.replace(folder.moved_ledger_file)
    return copied


def _refuse_writes(connection: Connection) -> None:
    """A process that opened the file earlier must fail, or its records would be left behind."""
    for table in (entries, reservations):
        connection.exec_driver_sql(
            f"create trigger if not exists {table.name}_moved before insert on {table.name} begin "
            "select raise(abort, 'it has moved to PostgreSQL. Start again, or finish `kobo move`'); end"
        )


def _write_settings(path: Path, team: Mapping[str, str]) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(without_team(path).rstrip() + b"\n\n" + tomlkit.dumps({"team": team}).encode())
    draft.replace(path)
