"""The tools whose logs are read. A new one is a module with a `TOOL`, named here."""

from collections.abc import Collection, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

from kobo.importers.tools.common.tool_log import Tool

# Each tool as `--from` spells it, and its module, which loads only when a file is imported.
TOOL_MODULES = {
    "inspect": "inspect_ai",
    "promptfoo": "promptfoo",
    "lm-eval": "lm_eval.reader",
    "mlflow": "mlflow.reader",
    "ai-hedge-fund": "ai_hedge_fund.reader",
    "tradingagents": "tradingagents.reader",
}


@cache
def tool_named(name: str) -> Tool:
    return import_module(f"{__package__}.{TOOL_MODULES[name]}").TOOL


def tool_of(path: Path) -> Tool | None:
    return next((tool for tool in map(tool_named, TOOL_MODULES) if tool.recognises(path)), None)


def without_companions(paths: Collection[Path]) -> Iterator[Path]:
    """Leaves out the files that are read as part of another's log."""
    companions: set[Path] = set()
    for path in paths:
        if path not in companions and (tool := tool_of(path)):
            companions |= set(tool.companions(path)) - {path}
    return (path for path in paths if path not in companions)
