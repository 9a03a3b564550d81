"""Every type of record in the ledger: its fields, what identifies one, and when it became known.

The six that users write take their fields from `typed_records`. The rest are KOBO's own bookkeeping.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kobo.records.field_rules import StoredAs
from kobo.records.typed_records import (
    Call,
    CallKey,
    Decision,
    Fields,
    Grade,
    Outcome,
    Question,
    Record,
    Review,
)

MARKET_SERIES = ("sp500", "vix", "fed_funds")


_BY_NAME: dict[str, "RecordType"] = {}


@dataclass(frozen=True, eq=False)
class RecordType:
    name: str
    fields: Mapping[str, StoredAs]
    # Records with the same key are versions of one another. The first field present is the subject.
    key: tuple[str, ...]
    # The field that says when a first version became known. Without it, that is its import.
    event_time: str | None = None
    # Whether a new version changes only the fields that it names, so that files can each add some.
    is_merged: bool = False
    # Whether it is a model's working, on which no score rests, so that an erasure takes it whole.
    is_derived: bool = False
    # The class that checks such a record. One that has a class is stored only through `kobo.recording`.
    typed: type[Record] | None = None

    def __post_init__(self) -> None:
        _BY_NAME[self.name] = self

    def key_of(self, fields: Fields) -> tuple[Any, ...]:
        return tuple(map(fields.get, self.key))

    def keys_of(self, batch: Sequence[Fields]) -> Iterator[tuple[Any, ...]]:
        return zip(*([fields.get(name) for fields in batch] for name in self.key), strict=True)

    def subjects_of(self, batch: Sequence[Fields]) -> list[str]:
        first = self.key[0]
        return [fields[first] if first in fields else self.subject_of(fields) for fields in batch]

    def subject_of(self, fields: Fields) -> str:
        for name in self.key:
            if name in fields:
                return fields[name]
        raise ValueError(f"A {self.name} record needs one of {self.key}.")


def record_type_named(name: str) -> RecordType:
    return _BY_NAME[name]


def _of_class(typed: type[Record], key: tuple[str, ...], **more: Any) -> RecordType:
    fields = {name: rule.stored_as for name, rule in typed.rules().items()}
    return RecordType(typed.__name__.lower(), fields, key, typed=typed, **more)


def record_type_of(record: Record) -> RecordType:
    return _BY_NAME[type(record).__name__.lower()]


QUESTION = _of_class(Question, ("question",), is_merged=True)
CALL = _of_class(Call, tuple(CallKey.rules()), event_time="made_at")
GRADE = _of_class(Grade, CALL.key, event_time="resolved_at", is_merged=True)
DECISION = _of_class(Decision, ("question",), event_time="decided_at", is_merged=True)
OUTCOME = _of_class(Outcome, ("question",), event_time="resolved_at", is_merged=True)
REVIEW = _of_class(Review, ("question", "task", "agent", "reviewed_at"), event_time="reviewed_at")

MARKET_VALUE = RecordType(
    "market_value",
    {"series": "text", "date": "date", "is_monthly": "boolean", "value": "number", "published_at": "time"},
    key=("series", "date", "is_monthly"),
    event_time="published_at",
)
# `adjusted` closes are comparable only within one `basis`, an unbroken run on one adjustment.
PRICE = RecordType(
    "price",
    {
        "symbol": "text",
        "date": "date",
        "open": "number",
        "close": "number",
        "adjusted": "number",
        "basis": "text",
        "published_at": "time",
        "is_jump_real": "boolean",
    },
    key=("symbol", "date"),
    event_time="published_at",
)

CAUSAL_FIELDS = ("supersedes", "superseded_by", "caused_by", "contradicts")
# Also a fact, a lesson or a playbook, as its `layer` says.
DOCUMENT = RecordType(
    "document",
    {
        **dict.fromkeys(
            ("document", "layer", "format", "title", "text", "author", "thread", "source", "path"), "text"
        ),
        "created_at": "time",
        # The kinds of personal data that were found in it.
        "personal": "json",
        # Whose prompts a lesson goes into.
        "agent": "text",
        **dict.fromkeys(CAUSAL_FIELDS, "json"),
        # Any record with this field is erased together with a document that it lists.
        "cites": "json",
    },
    key=("document",),
    event_time="created_at",
)
ACCESS = RecordType(
    "access",
    {"document": "text", "is_private": "boolean", "consented_through": "integer"},
    key=("document",),
    is_merged=True,
)
TASK_STATE = RecordType(
    "task_state",
    {
        "task": "text",
        "goal": "text",
        **dict.fromkeys(("constraints", "plan_steps", "open_questions", "evidence_links", "cites"), "json"),
    },
    key=("task",),
)

EXTRACTION = RecordType(
    "extraction",
    {"document": "text", "row": "integer", "entities": "json", "causes": "json", "cites": "json"},
    key=("document", "row"),
    is_derived=True,
)
MODEL_CALL = RecordType(
    "model_call",
    {
        **dict.fromkeys(
            ("run", "id", "request", "step", "tier", "provider", "model", "status", "error"), "text"
        ),
        **dict.fromkeys(("system", "prompt", "reply"), "text"),
        **dict.fromkeys(
            ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"), "integer"
        ),
        **dict.fromkeys(("token_probability", "cost_usd", "seconds"), "number"),
        "at": "time",
        "cites": "json",
    },
    key=("run", "id"),
    is_derived=True,
)
STEP = RecordType(
    "step",
    {"run": "text", "step": "text", "result": "json", "cites": "json"},
    key=("run", "step"),
    is_derived=True,
)
COUNCIL = RecordType(
    "council",
    {"question": "text", "status": "text", "needs_review": "boolean", "minutes": "json", "cites": "json"},
    key=("question",),
    is_derived=True,
)
ANSWER = RecordType(
    "answer",
    {"basis": "text", "at": "time", "answer": "json", "cites": "json"},
    key=("basis", "at"),
    is_derived=True,
)

TASK = RecordType(
    "task",
    {
        **dict.fromkeys(("task", "goal", "task_type", "stakes", "agent", "status", "settled_by"), "text"),
        **dict.fromkeys(("created_at", "drafted_at", "window_ends", "settled_at"), "time"),
        # Why it waits for a person.
        "reasons": "json",
    },
    key=("task",),
    is_merged=True,
)
DRAFT = RecordType(
    "draft",
    {"task": "text", "work": "json", "final_text": "text", "cites": "json"},
    key=("task",),
    is_derived=True,
)
# An error in a task's work that was found after its approval.
ERROR = RecordType(
    "error",
    {
        **dict.fromkeys(("task", "agent", "task_type", "severity", "reason"), "text"),
        "found_at": "time",
        "was_flagged": "boolean",
    },
    key=("task",),
    event_time="found_at",
)
# A tool call that changes something outside KOBO, and so waits for approval.
ACTION = RecordType(
    "action",
    {
        **dict.fromkeys(("action", "task", "agent", "tool", "status", "result", "settled_by"), "text"),
        "arguments": "json",
        "at": "time",
        "cites": "json",
    },
    key=("action",),
    is_merged=True,
    is_derived=True,
)
TOOL_USE = RecordType(
    "tool_use",
    {
        **dict.fromkeys(("task", "agent", "tool", "status", "result"), "text"),
        "arguments": "json",
        "at": "time",
        "cites": "json",
    },
    key=("task", "at", "agent", "tool"),
    is_derived=True,
)
SIGNAL = RecordType(
    "signal",
    {
        **dict.fromkeys(("signal", "kind", "priority", "text", "task", "question", "agent"), "text"),
        "raised_at": "time",
        "is_dismissed": "boolean",
        "is_sent": "boolean",
    },
    key=("signal",),
    is_merged=True,
)

GOLDEN = RecordType("golden", {"id": "text", "case": "json", "cites": "json"}, key=("id",), is_derived=True)

# One step in a tuned model's life. `event` is challenger, champion or rollback.
PROMOTION = RecordType(
    "promotion",
    {
        "model": "text",
        "step": "integer",
        "event": "text",
        "version": "integer",
        "at": "time",
        "values": "json",
        # The search saw nothing that became known after this.
        "searched_until": "time",
        "run_id": "text",
        "evidence": "text",
    },
    key=("model", "step"),
    event_time="at",
)

# The file that an entry imported, who made the entry and why, as far as those are known.
SOURCE = RecordType("source", dict.fromkeys(("entry", "file", "author", "reason"), "text"), key=("entry",))
# Salted hashes by which later imports know a forgotten name, and the doubtful texts that meant the person.
FORGOTTEN = RecordType("forgotten", {"person": "text", "name": "json", "also": "json"}, key=("person",))

# The types that the warehouse loads.
WAREHOUSE_TYPES = {
    each.name: each for each in (QUESTION, CALL, GRADE, DECISION, OUTCOME, REVIEW, ERROR, MARKET_VALUE, PRICE)
}
