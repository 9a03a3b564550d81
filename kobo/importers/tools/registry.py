"""Discovering the tools whose logs can be imported, and telling which of them wrote a file.

A tool is a module of this package, or a subpackage with a `reader` module, that defines `TOOL`. Its
`--from` name is the name of that module or subpackage, with hyphens for underscores.

Tools are asked whether they recognise a file in order of their module's `RECOGNITION_ORDER`, which is 0
unless the module sets it, and then in order of name. The first that recognises the file reads it.
"""

from collections.abc import Collection, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from kobo.importers.tools.common.tool_log import Tool


def _find_tool_modules() -> dict[str, str]:
    """Go by file names alone, so that `kobo --help` can list the tools without importing them."""
    here = Path(__file__)
    modules = {path.stem: path.stem for path in here.parent.glob("[a-z]*.py") if path != here}
    modules |= {path.parent.name: f"{path.parent.name}.reader" for path in here.parent.glob("*/reader.py")}
    return {name.replace("_", "-"): modules[name] for name in sorted(modules)}


# Each tool's `--from` name, and its module within this package.
TOOL_MODULES = _find_tool_modules()


def tool_named(name: str) -> Tool:
    return _module_of(name).TOOL


def tool_of(path: Path) -> Tool | None:
    """Return the tool that wrote this file or folder, or None if no tool recognises it."""
    return next((tool for tool in _tools_in_recognition_order() if tool.recognises(path)), None)


def without_companions(paths: Collection[Path]) -> Iterator[Path]:
    """Leave out the files that are read as part of another file's log."""
    companions: set[Path] = set()
    for path in paths:
        if path not in companions and (tool := tool_of(path)):
            companions |= set(tool.companions(path)) - {path}
    return (path for path in paths if path not in companions)


@cache
def _tools_in_recognition_order() -> list[Tool]:
    modules = sorted(map(_module_of, TOOL_MODULES), key=lambda each: getattr(each, "RECOGNITION_ORDER", 0))
    return [module.TOOL for module in modules]


def _module_of(name: str) -> ModuleType:
    return import_module(f"{__package__}.{TOOL_MODULES[name]}")
