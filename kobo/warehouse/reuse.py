"""Deciding whether a refresh builds on the warehouse that is there, or starts from an empty one."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

import duckdb

from kobo.base.folder import Folder
from kobo.settings import Settings
from kobo.warehouse.passed_checks import PUBLISHED, PassedChecks
from kobo.warehouse.repair import is_cured_by_rebuilding
from kobo.warehouse.store import Warehouse, delete_warehouse

Result = TypeVar("Result")


def reuse_or_rebuild(
    folder: Folder,
    connect: Callable[[], AbstractContextManager[Warehouse]],
    load: Callable[[Warehouse], Result],
    settings: Settings,
    models: str,
    *,
    must_rebuild: bool = False,
) -> Result:
    """Run `load` on the existing warehouse, or on a new one if that is unfit or fails. Needs the lock.

    `models` names the version of the dbt models that will be built on it.
    """
    try:
        with connect() as warehouse:
            if not must_rebuild and _is_reusable(warehouse, settings, models):
                return load(warehouse)
    except duckdb.Error as error:
        if not is_cured_by_rebuilding(error):
            raise
    delete_warehouse(folder)
    with connect() as warehouse:
        return load(warehouse)


def _is_reusable(warehouse: Warehouse, settings: Settings, models: str) -> bool:
    # Whatever stopped the last run may lie in the warehouse, so only a published one is built on.
    return (
        PassedChecks(warehouse, settings).has(PUBLISHED)
        and warehouse.read("run_context").iloc[0].get("models") == models
    )
