"""Moving a workspace's ledger from its SQLite file to PostgreSQL. A move cut short can be run again."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import tomlkit
from filelock import FileLock, Timeout
from sqlalchemy import Connection

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.copying import replace_contents
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.ledger.tables import entries, reservations
from kobo.ledger.verify import Verification, verify, verify_from
from kobo.memory.index.updating import index_text
from kobo.session import Session
from kobo.settings import TeamSettings
from kobo.settings.database import schema_of
from kobo.settings.rewriting import without_team
from kobo.settings.workspace import team_settings, written_settings
from kobo.warehouse.store import warehouse_lock


def move_workspace(
    folder: Folder, database_url: str | None, broker_url: str | None, say: Callable[[str], None]
) -> TeamSettings:
    """Move the ledger, write the team settings and rebuild the search index. Returns those settings.

    A URL that is None is taken from kobo.toml.
    """
    urls = {"team.database_url": database_url, "team.broker_url": broker_url}
    team = written_settings(folder).changed({name: url for name, url in urls.items() if url}).team
    if not team.database_url:
        raise KoboError("Name the database, as in --database postgresql://kobo@localhost/kobo.")
    try:
        with FileLock(folder.create().up_lock, blocking=False), warehouse_lock(folder):
            moved = move_to_team(folder, team)
    except Timeout:
        raise KoboError("Stop `kobo up` first.") from None
    say(f"The ledger is in {team.database_url}: {moved.rows:,} rows, and its last hash is {moved.head_hash}.")
    if folder.moved_ledger_file.exists():
        say(f"Nothing reads {folder.moved_ledger_file} any more. Delete it when you are satisfied.")
    shutil.rmtree(folder.index, ignore_errors=True)
    index_text(folder, Session(folder).ledger)
    return team


def move_to_team(folder: Folder, team: TeamSettings) -> Verification:
    """Copy the ledger to the team's database, verify the copy, and point kobo.toml at it."""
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
    """Make the old file refuse writes, or a process that still has it open would leave records behind."""
    for table in (entries, reservations):
        connection.exec_driver_sql(
            f"create trigger if not exists {table.name}_moved before insert on {table.name} begin "
            "select raise(abort, 'it has moved to PostgreSQL. Start again, or finish `kobo move`'); end"
        )


def _write_settings(path: Path, team: Mapping[str, str]) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(without_team(path).rstrip() + b"\n\n" + tomlkit.dumps({"team": team}).encode())
    draft.replace(path)
