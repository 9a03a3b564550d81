"""Team mode: `kobo move` and `kobo worker`."""

import click

from kobo import pipeline
from kobo.base.errors import KoboError
from kobo.cli.options import existing_workspace, workspace_name, workspace_option
from kobo.cli.output import say


@click.command()
@click.option(
    "--database",
    metavar="URL",
    help="The PostgreSQL database to move to. The default is the setting team.database_url.",
)
@click.option(
    "--broker",
    metavar="URL",
    help="The Redis server for workers, if there will be any, such as redis://queue:6379/0.",
)
@workspace_option
def move(database: str | None, broker: str | None) -> None:
    """Move the workspace to PostgreSQL, for several machines.

    The ledger keeps its audit chain, and the settings for team mode are written to kobo.toml. Leave
    passwords out of the URLs: they come from PGPASSWORD and KOBO_BROKER_PASSWORD.

    \b
    Example:
      kobo move --database postgresql://kobo@db/kobo

    See docs/reference/team-mode.md.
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
    help="Which queue to take runs from. The queue agents has councils, tasks, evals and tuning "
    "trials. The queue warehouse has the refreshes, and one worker must take it.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="How many runs to carry out at once.",
)
@workspace_option
def worker(queues: tuple[str, ...], concurrency: int) -> None:
    """Take on a share of the work in team mode.

    A worker carries out the runs that `kobo up` starts, until Ctrl-C. Run `kobo move` with --broker first.

    \b
    Example:
      kobo worker --queue warehouse --queue agents

    See docs/reference/team-mode.md.
    """
    session = existing_workspace().session()
    if not session.settings.team.broker_url:
        raise KoboError("Workers need team mode. Run `kobo move --database URL --broker URL` first.")
    pipeline.run_worker(session.folder, queues, concurrency)


COMMANDS = [move, worker]
