"""Team mode: `kobo move` and `kobo worker`."""

import os
import shutil

import click

from kobo.base.errors import KoboError
from kobo.cli.options import workspace_name, workspace_option
from kobo.cli.output import say


@click.command()
@click.option(
    "--database", metavar="URL", help="Such as postgresql://kobo@db/kobo.  [default: team.database_url]"
)
@click.option("--broker", metavar="URL", help="Such as redis://queue:6379/0, if there will be workers.")
@workspace_option
def move(database: str | None, broker: str | None) -> None:
    """Move the workspace to PostgreSQL, audit chain intact, and write the settings for team mode.

    Passwords come from PGPASSWORD and KOBO_BROKER_PASSWORD.
    """
    from filelock import FileLock, Timeout

    from kobo.admin.move_to_postgres import move_to_team
    from kobo.base.folder import find_folder
    from kobo.ledger.store import open_ledger
    from kobo.memory.index.updating import index_text
    from kobo.settings.workspace import written_settings
    from kobo.warehouse.store import warehouse_lock

    folder = find_folder(workspace_name())
    given = {name: url for name, url in (("team.database_url", database), ("team.broker_url", broker)) if url}
    team = written_settings(folder).changed(given).team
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
    index_text(folder, open_ledger(folder))
    workers = ", `kobo worker --queue warehouse --queue agents` and more workers" * bool(team.broker_url)
    say(f"Next: `kobo up`{workers}.")


@click.command()
@click.option(
    "--queue",
    "queues",
    type=click.Choice(["agents", "warehouse"]),
    multiple=True,
    default=["agents"],
    show_default=True,
    help="agents is councils, tasks, evals and tuning trials. One worker must take warehouse.",
)
@click.option("--concurrency", type=click.IntRange(min=1), default=1, show_default=True, help="Runs at once.")
@workspace_option
def worker(queues: tuple[str, ...], concurrency: int) -> None:
    """Carry out the runs that `kobo up` starts, until Ctrl-C."""
    from kobo.base.folder import existing_folder
    from kobo.ledger.store import open_ledger
    from kobo.settings.workspace import written_settings
    from kobo_assets.runtime.environment import server_environment

    folder = existing_folder(workspace_name())
    if not written_settings(folder).team.broker_url:
        raise KoboError("Workers need team mode. Run `kobo move --database URL --broker URL` first.")
    open_ledger(folder)
    os.environ.update(server_environment(folder))
    from kobo_assets.runtime.worker import work

    work(folder, queues, concurrency)


COMMANDS = [move, worker]
