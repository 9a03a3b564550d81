"""The form that says how an uploaded file is to be read: from its fields to import options, and back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from pydantic import TypeAdapter, ValidationError

from kobo.base.errors import KoboError
from kobo.importers.options import ImportOptions, parse_duration
from kobo.importers.tables.schemas import RECORD_SCHEMAS

KINDS = {
    "calls": "Agents' calls, or an eval log",
    "outcomes": "Outcomes",
    "questions": "Questions",
    "decisions": "The team's decisions",
    "reviews": "People's reviews",
    "prices": "Daily prices",
    "market": "S&P 500, VIX or Fed Funds",
}
# A column's choices apart from a field. With neither, KOBO goes by its name.
AS_CONTEXT, LEFT_OUT = "(context)", "(left out)"
# The form has a field with the first prefix for each column, and with the second for each value of every row.
COLUMN, EVERY_ROW = "column:", "every:"
_USUAL_FOR_EVERY_ROW = {"calls": ("agent", "variant", "domain")}
USUAL_FIELDS = (
    "question",
    "agent",
    "answer",
    "outcome",
    "correct",
    "confidence",
    "made_at",
    "variant",
    "cost_usd",
)
FIELD_LABELS = {
    "question": "Question",
    "text": "Question's text",
    "agent": "Agent",
    "variant": "Variant",
    "domain": "Domain",
    "answer": "Answer",
    "confidence": "Confidence",
    "probability": "Chance of yes",
    "probabilities": "Chance of each option",
    "correct": "Grade, right or wrong",
    "outcome": "Outcome, or right answer",
    "made_at": "Time of the call",
    "resolved_at": "Time of the result",
    "resolve_by": "Due date",
    "decided_at": "Time of the decision",
    "reviewed_at": "Time of the review",
    "horizon_days": "Horizon in trading days",
    "cost_usd": "Cost in dollars",
    "latency_seconds": "Seconds taken",
    "latency_ms": "Milliseconds taken",
    "pnl": "Profit or loss",
    "failed_with": "Error of a failed call",
    "tag": "Context",
    "context": "Several contexts in one cell",
    "tags": "Several tags in one cell",
}


@dataclass(frozen=True)
class Control:
    """One import option. It is a tick box, a choice among `choices`, or else free text."""

    label: str
    choices: Mapping[str, str] = field(default_factory=dict)
    is_switch: bool = False
    example: str = ""
    # The kinds of file that it applies to. With none, it applies to all.
    kinds: tuple[str, ...] = ()


_CALLS, _RECORDS = ("calls",), tuple(RECORD_SCHEMAS)
CONTROLS = {
    "date_order": Control("Date order", {"dmy": "day first", "mdy": "month first"}),
    "decimal": Control("Decimal mark", {"point": "point", "comma": "comma"}),
    "time_zone": Control("Time zone", example="America/New_York", kinds=_RECORDS),
    "encoding": Control("Text encoding", example="cp1252"),
    "sheet": Control("Worksheet"),
    "scale": Control("Scale of chances", {"fraction": "0 to 1", "percent": "0 to 100"}, kinds=_CALLS),
    "max_score": Control("Highest grade", example="10", kinds=_CALLS),
    "score": Control("Score to grade by", kinds=_CALLS),
    "blank_answers": Control(
        "Blank answers", {"failed": "failures", "abstained": "abstentions"}, kinds=_CALLS
    ),
    "wide_as": Control(
        "Agents' columns hold",
        {"correct": "grades", "answer": "answers", "probability": "chances of yes", "estimate": "estimates"},
        kinds=_CALLS,
    ),
    "horizon_days": Control(
        "Horizon in trading days", example="5", kinds=("calls", "questions", "decisions")
    ),
    "resolves_after": Control(
        "Results were known after", example="1d", kinds=("calls", "decisions", "outcomes")
    ),
    "series": Control(
        "Series", {"sp500": "S&P 500", "vix": "VIX", "fed_funds": "Fed Funds"}, kinds=("market",)
    ),
    "frequency": Control("Frequency", {"daily": "daily", "monthly": "monthly"}, kinds=("market",)),
    "symbol": Control("Symbol", example="SPY", kinds=("prices",)),
    "wide": Control("Each agent has a column", is_switch=True, kinds=_CALLS),
    "repeats_are_samples": Control("Average repeated rows", is_switch=True, kinds=_CALLS),
    "skip_bad_rows": Control("Skip bad rows", is_switch=True),
    "restore": Control("Bring back corrected values", is_switch=True),
    "insist": Control("Take implausible values", is_switch=True, kinds=("market", "prices")),
}
_OPTIONS = TypeAdapter(ImportOptions)


def field_label(name: str) -> str:
    return FIELD_LABELS.get(name) or name.replace("_", " ").capitalize()


def options_of(form: Mapping[str, str]) -> ImportOptions:
    typed = {name: text.strip() for name, text in form.items() if text.strip()}
    columns = {name.removeprefix(COLUMN): use for name, use in typed.items() if name.startswith(COLUMN)}
    if "as_context" in typed:
        columns[typed["as_context"]] = AS_CONTEXT
    if "other_column" in typed and "other_use" in typed:
        columns[typed["other_column"]] = typed["other_use"]
    uses = [use for use in columns.values() if use not in (AS_CONTEXT, LEFT_OUT)]
    if twice := next((use for use in uses if uses.count(use) > 1), None):
        raise KoboError(f"Two columns are read as “{field_label(twice)}”. Choose one.")
    given: dict[str, Any] = {name: typed[name] for name in CONTROLS if name in typed}
    if "resolves_after" in given:
        given["resolves_after"] = parse_duration(given["resolves_after"])
    given |= {
        "mapping": {
            name: "" if use == LEFT_OUT else use for name, use in columns.items() if use != AS_CONTEXT
        },
        "tags": [name for name, use in columns.items() if use == AS_CONTEXT],
        "values": {
            name.removeprefix(EVERY_ROW): text for name, text in typed.items() if name.startswith(EVERY_ROW)
        },
    }
    try:
        return _OPTIONS.validate_python(given)
    except ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:
            raise KoboError(problem["msg"].removeprefix("Value error, ")) from None
        raise KoboError(
            f"“{CONTROLS[str(problem['loc'][0])].label}” cannot be {problem['input']!r}."
        ) from None


def form_of(options: ImportOptions) -> dict[str, str]:
    """The fields from which `options_of` makes these options."""
    form = {COLUMN + name: use or LEFT_OUT for name, use in options.mapping.items()}
    form |= {COLUMN + name: AS_CONTEXT for name in options.tags}
    form |= {EVERY_ROW + name: text for name, text in options.values.items()}
    for name in CONTROLS:
        value = getattr(options, name)
        if isinstance(value, timedelta):
            form[name] = f"{value / timedelta(hours=1):g}h"
        elif value is not None and value is not False:
            form[name] = "on" if value is True else f"{value:g}" if isinstance(value, float) else str(value)
    return form


def fields_for_every_row(kind: str, form: Mapping[str, str]) -> list[str]:
    given = (name.removeprefix(EVERY_ROW) for name in form if name.startswith(EVERY_ROW))
    return list(dict.fromkeys([*_USUAL_FOR_EVERY_ROW.get(kind, ()), *given]))


def changes_in_words(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """What one filled form says that another does not."""
    changes = []
    for name, value in after.items():
        if before.get(name) == value:
            continue
        if name.startswith(COLUMN):
            use = {AS_CONTEXT: "kept as context", LEFT_OUT: "left out"}.get(
                value, f"read as “{field_label(value)}”"
            )
            changes.append(f"The column “{name.removeprefix(COLUMN)}” is {use}.")
        elif name.startswith(EVERY_ROW):
            changes.append(f"“{field_label(name.removeprefix(EVERY_ROW))}” is “{value}” for every row.")
        elif (control := CONTROLS[name]).is_switch:
            changes.append(f"“{control.label}” is ticked.")
        else:
            changes.append(f"{control.label}: {control.choices.get(value, value)}.")
    return changes
