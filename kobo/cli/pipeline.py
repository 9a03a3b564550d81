"""Running the pipeline: `kobo refresh` and `kobo up`."""

import gc
import importlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from kobo.base.errors import unknown_name
from kobo.cli.options import workspace_name, workspace_option
from kobo.cli.output import say

if TYPE_CHECKING:
    from kobo.base.folder import Folder

# The monthly job holds every asset.
_CADENCES = {"daily": "daily", "weekly": "weekly", "monthly": "monthly", "all": "monthly"}
_SLOW_IMPORTS = ("kobo_assets.runtime.launch", "great_expectations", "matplotlib.figure")


@click.command()
@click.argument("job_name", type=click.Choice(list(_CADENCES)), default="daily")
@workspace_option
def refresh(job_name: str) -> None:
    """Bring the results up to date with the ledger.

    daily (the default) covers market data, outcomes, scores, credit, forecasts and metrics. weekly adds
    trends, overrides and back-tests. monthly, or all, also verifies the audit chain, rebuilds and tunes.
    """
    run_refresh(_chosen_folder(), job_name)
    # The process is about to end, and a last collection over these libraries takes a second.
    gc.freeze()


@click.command()
@workspace_option
def up() -> None:
    """Serve Dagster, with its schedules and sensors, MLflow and the review app, until Ctrl-C."""
    serve_uis(_chosen_folder())


def serve_uis(folder: "Folder") -> None:
    """Print each UI's address once it answers, and return when interrupted, with every server ended."""
    from kobo_assets.runtime.servers import serve

    serve(folder)


def run_refresh(folder: "Folder", job_name: str = "daily") -> None:
    """Run a refresh in this process, with progress on stderr. A failed run raises KoboError."""
    from concurrent.futures import ThreadPoolExecutor

    from kobo.ledger.store import open_ledger
    from kobo.settings.workspace import written_settings
    from kobo_assets.runtime.dbt_manifest import parsed_manifest
    from kobo_assets.runtime.environment import library_environment, replaced_environment

    if job_name not in _CADENCES:
        raise unknown_name("refresh", job_name, _CADENCES)
    written_settings(folder.create())
    open_ledger(folder)
    started = time.monotonic()
    say(f"Refreshing the workspace {folder.name!r}...")
    with replaced_environment(os.environ | library_environment(folder)), _rare_collections():
        # dbt parses in a process of its own, for about as long as these imports take.
        with ThreadPoolExecutor(1) as pool:
            parsing = pool.submit(parsed_manifest, folder)
            for module in _SLOW_IMPORTS:
                importlib.import_module(module)
            parsing.result()
        from kobo_assets.runtime.launch import execute_refresh

        execute_refresh(folder, _CADENCES[job_name], say)
    say(f"Refreshed in {time.monotonic() - started:.0f} s.")


def _chosen_folder() -> "Folder":
    from kobo.base.folder import find_folder

    folder = find_folder(workspace_name())
    if not folder.exists():
        say(f"Created the empty workspace {folder.create().name!r}.")
    return folder


@contextmanager
def _rare_collections() -> Iterator[None]:
    """The libraries make millions of lasting objects, and looking them over again and again costs seconds."""
    before = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


COMMANDS: list[click.Command] = [refresh, up]
