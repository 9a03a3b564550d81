"""Finding the assets. Every module in `kobo_assets.assets` is loaded, so there is no list to add one to."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from types import ModuleType

import pandas as pd

from kobo_assets import assets
from kobo_assets.table_steps import Inputs, TableStep

_SERVED_GROUPS = ("market", "credibility", "credit", "forecasts", "evaluation")


def asset_modules() -> list[ModuleType]:
    found = pkgutil.iter_modules(assets.__path__, f"{assets.__name__}.")
    return [importlib.import_module(module.name) for module in found]


def table_steps(modules: Iterable[ModuleType] | None = None) -> list[TableStep]:
    """Every step that is declared with `table_asset`, in these modules or in all."""
    values = (value for module in modules or asset_modules() for value in vars(module).values())
    return list(dict.fromkeys(value for value in values if isinstance(value, TableStep)))


def serving_steps() -> list[TableStep]:
    """The daily steps that serving may run in memory. Their modules must not import Dagster."""
    modules = [importlib.import_module(f"{assets.__name__}.{name}") for name in _SERVED_GROUPS]
    return [step for step in table_steps(modules) if step.cadence == "daily"]


def run_steps(tables: Iterable[str], inputs: Inputs, built: dict[str, pd.DataFrame]) -> None:
    """Without Dagster, add these tables to `built`, each after those that it reads. Others must exist."""
    for name in tables:
        if name not in built and (step := _steps_by_table().get(name)):
            run_steps(sorted(step.reads), inputs, built)
            built |= step.run(inputs)


@cache
def _steps_by_table() -> dict[str, TableStep]:
    return {table.name: step for step in table_steps() for table in step.tables}
