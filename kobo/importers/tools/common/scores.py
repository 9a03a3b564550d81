"""Choosing which of a log's scores is the grade, and telling the user."""

from collections.abc import Sequence
from pathlib import Path

from kobo.base.errors import unknown_name
from kobo.importers.tools.common.tool_log import LoggedCall
from kobo.records.refusals import Refusal


def choose_score(names: Sequence[str], wanted: str | None, path: Path) -> tuple[str, list[str]]:
    """Return the score that the user named, or else the first, and a notice that lists any others."""
    if wanted is not None and wanted not in names:
        raise Refusal(f"{path}: {unknown_name('score', wanted, names)}", {"score": names[0]})
    chosen = wanted or names[0]
    others = ", ".join(repr(name) for name in names if name != chosen)
    return chosen, [f"The grade is {chosen!r}. --score takes another: {others}."] if others else []


def refuse_any_score(wanted: str | None, tool: str, path: Path) -> None:
    if wanted is not None:
        raise Refusal(f"{path}: {tool} logs no scores, since prices grade its calls.", {"score": None})


def ungraded_notices(calls: Sequence[LoggedCall], which: str) -> list[str]:
    """Count the answered calls with no grade in a notice. `which` names them, as "Samples with no score"."""
    count = sum(call.status == "answered" and call.correct is None for call in calls)
    return [f"{which}, and so no grade: {count:,} of {len(calls):,}."] if count else []
