"""Running the pipeline: `kobo refresh` and `kobo up`."""

import gc
from typing import TYPE_CHECKING

import click

from kobo import pipeline
from kobo.cli.options import workspace_name, workspace_option
from kobo.cli.output import say

if TYPE_CHECKING:
    from kobo.base.folder import Folder


@click.command()
@click.argument("job_name", type=click.Choice(list(pipeline.REFRESHES)), default="daily")
@workspace_option
def refresh(job_name: str) -> None:
    """Bring the results up to date with the ledger.

    daily (the default) covers market data, outcomes, scores, credit, forecasts and metrics. weekly adds
    trends, overrides and back-tests. monthly, or all, also verifies the audit chain, rebuilds, tunes, and
    reviews the last month.
    """
    run_refresh(_chosen_folder(), job_name)
    # The process is about to end, and a last garbage collection over these libraries takes a second.
    gc.freeze()


@click.command()
@workspace_option
def up() -> None:
    """Serve Dagster, with its schedules and sensors, MLflow and the review app, until Ctrl-C."""
    serve_uis(_chosen_folder())


def serve_uis(folder: "Folder") -> None:
    """Print each UI's address once it answers, and return when interrupted, with every server ended."""
    pipeline.serve_uis(folder, say, lambda name, address: click.echo(f"{name + ':':9}{address}"))


def run_refresh(folder: "Folder", job_name: str = "daily") -> None:
    """Run a refresh in this process, with progress on stderr. A failed run raises KoboError."""
    pipeline.refresh(folder, job_name, say)


def _chosen_folder() -> "Folder":
    from kobo.base.folder import find_folder

    folder = find_folder(workspace_name())
    if not folder.exists():
        say(f"Created the empty workspace {folder.create().name!r}.")
    return folder


COMMANDS: list[click.Command] = [refresh, up]
