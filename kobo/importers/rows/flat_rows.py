"""A flat row may hold several records: a row of calls has its question, its grade and its outcome too.

A file's rows and the arguments of `Workspace.record_call` are both such rows, and are taken apart here.
"""

from collections.abc import Iterable

from kobo.records.ledger_schema import CALL, DECISION, GRADE, OUTCOME, QUESTION, REVIEW, RecordType
from kobo.records.typed_records import Fields
from kobo.records.written_numbers import PLACEHOLDERS

_TYPES_IN = {
    "calls": (QUESTION, CALL, GRADE, OUTCOME),
    "questions": (QUESTION, OUTCOME),
    "decisions": (QUESTION, DECISION, OUTCOME),
    "outcomes": (OUTCOME,),
    "reviews": (REVIEW,),
}
# A row holds a record of these types only if it gives one of these fields.
_SUBSTANCE = {QUESTION: set(QUESTION.fields) - {"question"}, GRADE: {"correct"}, OUTCOME: {"outcome", "pnl"}}
_NO_ERROR = PLACEHOLDERS | {"", "false", "no", "0", "nan"}


class RowLayout:
    """Which of a row's fields go to which type of record. `kind` is what the rows are, such as "calls"."""

    def __init__(self, kind: str, fields: Iterable[str]) -> None:
        self.is_decisions = kind == "decisions"
        present = set(fields)
        self.names: dict[RecordType, list[str]] = {}
        for record_type in _TYPES_IN[kind]:
            # Two calls on one question may have different tags, so a call keeps its own.
            own = present - {"tags"} if (kind, record_type) == ("calls", QUESTION) else present
            if kind == "questions" or not own.isdisjoint(_SUBSTANCE.get(record_type, own)):
                self.names[record_type] = [name for name in record_type.fields if name in own]
        # A file of questions may declare one by its id alone.
        self._substance = {k: v for k, v in _SUBSTANCE.items() if (k, kind) != (QUESTION, "questions")}

    def fields_of(self, record_type: RecordType, values: Fields) -> Fields | None:
        """The row's record of this type, or None if it holds none."""
        fields = {name: values[name] for name in self.names[record_type] if name in values}
        # A decision's pnl with a date of its own is known from then, so it goes with the outcome.
        if self.is_decisions and (record_type is DECISION) == ("resolved_at" in values):
            fields.pop("pnl", None)
        substance = self._substance.get(record_type)
        return None if substance and substance.isdisjoint(fields) else fields


def spread_context(values: Fields) -> str | None:
    """Turn the row's `context` into dimensions and tags. Returns why that fails, if it does."""
    context = dict(values.pop("context"))
    if tags := context.pop("tags", None):
        values["tags"] = tags | values.get("tags", {})
    disputed = [name for name, value in context.items() if values.setdefault(name, value) != value]
    return f"contradicts the {disputed[0]} given beside it" if disputed else None


def complete_call(values: Fields) -> None:
    """Turn the columns that a call's record lacks into those that it has."""
    if values.pop("failed_with", "").lower() not in _NO_ERROR:
        values["status"] = "failed"
    if "latency_ms" in values:
        values["latency_seconds"] = values.pop("latency_ms") / 1000


def drop_grade_of_no_answer(values: Fields) -> bool:
    """A failure or an abstention is not graded. Returns whether the row had a grade all the same."""
    return values.get("status", "answered") != "answered" and values.pop("correct", None) is not None
