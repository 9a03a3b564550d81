"""Running the pipeline: `kobo refresh` and `kobo up`."""

import gc
from typing import TYPE_CHECKING

import click

from kobo import pipeline
from kobo.cli.options import aimed_at_workspace, workspace_name, workspace_option
from kobo.cli.output import say

if TYPE_CHECKING:
    from kobo.base.folder import Folder
    from kobo.serving.published import Published
    from kobo.session import Session


no_refresh_option = click.option(
    "--no-refresh",
    is_flag=True,
    help="If there are too many new records to score in memory, show the last refresh's results. By "
    "default KOBO would refresh first.",
)


@click.command()
@click.argument("job_name", type=click.Choice(list(pipeline.REFRESHES)), default="daily")
@click.option("--force", is_flag=True, help="Run the daily job even if nothing is new.")
@workspace_option
def refresh(job_name: str, force: bool) -> None:
    """Recompute the results from everything recorded so far.

    The daily job, which is the default, covers market data, outcomes, scores, credit, forecasts and metrics.
    The weekly job adds trends, overrides, back-tests and datasets. The monthly job, also named all, verifies
    the ledger's audit chain, rebuilds every table, tunes the settings and reviews the last month.

    \b
    Examples:
      kobo refresh
      kobo refresh weekly

    See docs/reference/pipeline.md.
    """
    run_refresh(_chosen_folder(), job_name, force)
    # The process is about to end, and a last garbage collection over these libraries takes a second.
    gc.freeze()


@click.command()
@workspace_option
def up() -> None:
    """Serve the app, Dagster and MLflow, and keep results fresh.

    This prints links to the three UIs and to the main results, and runs until Ctrl-C. Meanwhile Dagster's
    schedules and sensors import the files in the workspace's inbox/ folder, refresh the results, and run the
    councils and tasks that are due.

    \b
    Example:
      kobo up -w demo

    See docs/reference/pipeline.md.
    """
    serve_uis(_chosen_folder())


def serve_uis(folder: "Folder") -> None:
    """Print each UI's address once it answers, and return when interrupted, with every server ended."""
    pipeline.serve_uis(folder, say, lambda name, address: click.echo(f"{name + ':':9}{address}"))


def run_refresh(folder: "Folder", job_name: str = "daily", force: bool = False) -> None:
    """Run a refresh in this process, with progress on stderr. A failed run raises KoboError."""
    pipeline.refresh(folder, job_name, say, force)


def newest_results(session: "Session", must_be_whole: bool = False, may_refresh: bool = True) -> "Published":
    """Results that take in every record, by a refresh if there is too much to work out in memory.

    With `must_be_whole`, every table must be as new as the scores.
    """
    from kobo.serving.latest import NeedsRefresh
    from kobo.warehouse.store import is_refreshing

    try:
        served = session.everything
        snapshot = served.published.snapshot if served.published else None
        is_behind = served.has_too_much_changed or bool(must_be_whole and snapshot and not snapshot.is_whole)
    except NeedsRefresh:
        is_behind = True
    if is_behind and may_refresh and not is_refreshing(session.folder):
        say("Too much is new to work out in memory, so KOBO refreshes first. --no-refresh skips that.")
        run_refresh(session.folder)
        return newest_results(session.renewed(), must_be_whole, may_refresh=False)
    if is_behind and must_be_whole:
        return session.results()
    published, is_provisional = session.live(with_open_calls=True)
    if is_provisional:
        say(aimed_at_workspace("Provisional: this takes in records that `kobo refresh` has not checked yet."))
    return published


def _chosen_folder() -> "Folder":
    from kobo.base.folder import find_folder

    folder = find_folder(workspace_name())
    if not folder.exists():
        say(f"Created the empty workspace {folder.create().name!r}.")
    return folder


COMMANDS: list[click.Command] = [refresh, up]
