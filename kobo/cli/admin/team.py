"""Team mode: `kobo move` and `kobo worker`."""

import click

from kobo import pipeline
from kobo.base.errors import KoboError
from kobo.cli.options import existing_workspace, workspace_name, workspace_option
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
    from kobo.admin.move_to_postgres import move_workspace
    from kobo.base.folder import find_folder

    team = move_workspace(find_folder(workspace_name()), database, broker, say)
    workers = ", `kobo worker --queue warehouse --queue agents` and more workers" if team.broker_url else ""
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
    session = existing_workspace().session()
    if not session.settings.team.broker_url:
        raise KoboError("Workers need team mode. Run `kobo move --database URL --broker URL` first.")
    pipeline.run_worker(session.folder, queues, concurrency)


COMMANDS = [move, worker]
