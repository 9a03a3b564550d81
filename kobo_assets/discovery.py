"""Finding the assets. Every module in `kobo_assets.assets` is loaded, so there is no list to add one to."""

import importlib
import pkgutil
from types import ModuleType

from kobo_assets import assets
from kobo_assets.table_steps import TableStep


def asset_modules() -> list[ModuleType]:
    found = pkgutil.iter_modules(assets.__path__, f"{assets.__name__}.")
    return [importlib.import_module(module.name) for module in found]


def table_steps() -> list[TableStep]:
    """Every step that is declared with `table_asset`."""
    values = (value for module in asset_modules() for value in vars(module).values())
    return list(dict.fromkeys(value for value in values if isinstance(value, TableStep)))
