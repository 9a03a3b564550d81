"""The kinds of record: their fields, what identifies one, and when it became known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from kobo.records.context import CONTEXT_DIMENSIONS

# A record's content as JSON values. An absent field is left out, never None. A "time" is spelled by
# `clock.stamp`, a "date" is ISO, and "json" is a list or an object.
Fields = dict[str, Any]
FieldType = Literal["text", "number", "integer", "boolean", "time", "date", "json"]

STATUSES = ("answered", "abstained", "failed")
ORIGINS = ("live", "imported", "replay")
VERDICTS = ("approved", "minor_revision", "major_revision", "rejected", "overridden")
MARKET_SERIES = ("sp500", "vix", "fed_funds")
# The row that takes the pnl which no agent earned, so no agent may have this name.
UNATTRIBUTED = "unattributed"


_BY_NAME: dict[str, "RecordType"] = {}


@dataclass(frozen=True, eq=False)
class RecordType:
    name: str
    fields: Mapping[str, FieldType]
    # Records with the same key are versions of one another. The first field present is the subject.
    key: tuple[str, ...]
    # The field that says when a first version became known. Without it, that is its import.
    event_time: str | None = None
    # Whether a new version changes only the fields that it names, so that files can each add some.
    is_merged: bool = False
    # Whether it is a model's working, on which no score rests, so that an erasure takes it whole.
    is_derived: bool = False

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


# A call of an undated batch has no `made_at`, so importing the batch again changes nothing.
_CALL_KEY: dict[str, FieldType] = {
    "question": "text",
    "agent": "text",
    "variant": "text",
    "made_at": "time",
    "sample": "text",
}

QUESTION = RecordType(
    "question",
    {
        "question": "text",
        "text": "text",
        "options": "json",
        "symbol": "text",
        "horizon_days": "integer",
        "resolve_by": "time",
        "convene": "boolean",
        # Prices settle this question even where a grade was imported.
        "is_regraded": "boolean",
        **dict.fromkeys(CONTEXT_DIMENSIONS, "text"),
        "tags": "json",
    },
    key=("question",),
    is_merged=True,
)
# No status means answered. No origin means imported for a file and live for a single record.
CALL = RecordType(
    "call",
    {
        **_CALL_KEY,
        "answer": "text",
        "confidence": "number",
        "probability": "number",
        "status": "text",
        "origin": "text",
        "cost_usd": "number",
        "latency_seconds": "number",
        "prompt": "text",
        "response": "text",
        "tags": "json",
        # The sample of a call that was first stored without one, and so keeps the key that it had.
        "adopted_sample": "text",
        # Rules remember nothing, so their replayed calls count.
        "is_rule_based": "boolean",
    },
    key=tuple(_CALL_KEY),
    event_time="made_at",
)
# A call's `correct`. It is a record of its own because it becomes known later than the call.
GRADE = RecordType(
    "grade",
    {**_CALL_KEY, "correct": "number", "resolved_at": "time"},
    key=tuple(_CALL_KEY),
    event_time="resolved_at",
    is_merged=True,
)
DECISION = RecordType(
    "decision",
    {
        "question": "text",
        "action": "text",
        "decided_at": "time",
        "decided_by": "text",
        "size": "number",
        "weights": "json",
        "risk": "number",
        "rationale": "text",
        "pnl": "number",
    },
    key=("question",),
    event_time="decided_at",
    is_merged=True,
)
OUTCOME = RecordType(
    "outcome",
    {"question": "text", "outcome": "text", "pnl": "number", "resolved_at": "time"},
    key=("question",),
    event_time="resolved_at",
    is_merged=True,
)
REVIEW = RecordType(
    "review",
    {
        "question": "text",
        "task": "text",
        "agent": "text",
        "verdict": "text",
        "reviewed_at": "time",
        "reviewer": "text",
        "reason": "text",
        "final_answer": "text",
        "final_text": "text",
        "rating": "number",
        "edit_seconds": "number",
        "task_type": "text",
        # For work done elsewhere: what was asked, and what the agent wrote.
        "prompt": "text",
        "draft": "text",
        # Whether the critic still objected to the draft.
        "was_flagged": "boolean",
    },
    key=("question", "task", "agent", "reviewed_at"),
    event_time="reviewed_at",
)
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
        **dict.fromkeys(("constraints", "plan_steps", "open_questions", "evidence_links"), "json"),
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
# One found after approval.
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
# A write outside KOBO.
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

# The file that an entry imported.
SOURCE = RecordType("source", {"entry": "text", "file": "text"}, key=("entry",))
# Salted hashes by which later imports know a forgotten name, and the doubtful texts that meant the person.
FORGOTTEN = RecordType("forgotten", {"person": "text", "name": "json", "also": "json"}, key=("person",))

# The kinds that the warehouse loads.
WAREHOUSE_TYPES = {
    kind.name: kind for kind in (QUESTION, CALL, GRADE, DECISION, OUTCOME, REVIEW, ERROR, MARKET_VALUE, PRICE)
}
