"""Loading the pipeline's libraries as quickly as possible, and then running a refresh in this process.

This module must not import Dagster at its top: dbt parses its project while Dagster loads.
"""

import gc
import importlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import monotonic

from kobo.base.folder import Folder
from kobo.session import Session
from kobo_assets.runtime.dbt_manifest import parsed_manifest
from kobo_assets.runtime.environment import library_environment, replaced_environment

_SLOW_IMPORTS = ("kobo_assets.runtime.launch", "great_expectations", "matplotlib.figure")


def load_and_refresh(folder: Folder, cadence: str, say: Callable[[str], None]) -> None:
    # A mistake in kobo.toml or a lost ledger is reported before the slow part begins.
    _ = Session(folder.create()).settings
    started = monotonic()
    say(f"Refreshing the workspace {folder.name!r}...")
    with replaced_environment(os.environ | library_environment(folder)), _rare_garbage_collection():
        # dbt parses in a process of its own, for about as long as these imports take.
        with ThreadPoolExecutor(1) as pool:
            parsing = pool.submit(parsed_manifest, folder)
            for module in _SLOW_IMPORTS:
                importlib.import_module(module)
            parsing.result()
        from kobo_assets.runtime.launch import execute_refresh

        execute_refresh(folder, cadence, say)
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
