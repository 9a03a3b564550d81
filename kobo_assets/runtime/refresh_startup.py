"""Loading the pipeline's libraries as quickly as possible, and then running a refresh in this process.

This module must not import Dagster at its top: dbt gets ready while Dagster loads.
"""

import gc
import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic, time_ns

from kobo.base.folder import Folder
from kobo.session import Session
from kobo_assets.runtime.environment import library_environment, replaced_environment
from kobo_assets.runtime.last_refresh import is_nothing_new, note_refreshed
from kobo_assets.runtime.waiting_dbt import dbt_kept_ready, require_manifest

_SLOW_IMPORTS = ("kobo_assets.runtime.launch", "great_expectations")


def load_and_refresh(folder: Folder, cadence: str, say: Callable[[str], None], force: bool) -> None:
    # A mistake in kobo.toml or a lost ledger is reported before the slow part begins.
    session = Session(folder.create())
    _ = session.settings
    if cadence == "daily" and not force and is_nothing_new(session):
        say(f"Nothing is new in the workspace {folder.name!r}. --force refreshes it all the same.")
        return
    started, started_ns = monotonic(), time_ns()
    say(f"Refreshing the workspace {folder.name!r}...")
    with (
        replaced_environment(os.environ | library_environment(folder)),
        _rare_garbage_collection(),
        dbt_kept_ready(folder),
    ):
        for module in _SLOW_IMPORTS:
            importlib.import_module(module)
        require_manifest(folder)
        from kobo_assets.runtime.launch import execute_refresh

        execute_refresh(folder, cadence, say)
    note_refreshed(session, started_ns)
    say(f"Refreshed in {monotonic() - started:.0f} s.")


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """The libraries make millions of long-lived objects, and scanning them repeatedly costs seconds."""
    before = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)
