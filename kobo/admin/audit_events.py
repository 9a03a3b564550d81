"""The ledger's entries told as events: who did what, to which question or task, and why."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kobo.admin.audit_sentences import Told, counts_in_words, told_of
from kobo.ledger.audit_chain import Entry
from kobo.ledger.entry_descriptions import first_rows
from kobo.ledger.reading import ERASE, IMPORT, UNDO, Reader, Row
from kobo.ledger.undo import undone_entries
from kobo.records.ledger_schema import (
    ACTION,
    CALL,
    COUNCIL,
    DECISION,
    GRADE,
    OUTCOME,
    QUESTION,
    REVIEW,
    SOURCE,
    TASK,
)
from kobo.records.question_ids import aliases_of
from kobo.records.typed_records import Fields

# The steps that agents and sensors take by themselves. They far outnumber what people do.
INNER_STEPS = ("model_call", "step", "tool_use", "signal", "answer", "enrichment")
_ABOUT_A_QUESTION = (QUESTION, CALL, GRADE, DECISION, OUTCOME, REVIEW, COUNCIL)
_UNSIGNED = "A command or a program"


@dataclass(frozen=True)
class Event:
    entry: Entry
    who: str
    what: str
    why: str
    is_undone: bool
    # The question or the task that it is about, if it is about one, and that one's own words.
    question: str | None = None
    task: str | None = None
    title: str = ""

    @property
    def is_standing_import(self) -> bool:
        return self.entry.action == IMPORT and not self.is_undone


def latest_events(reader: Reader, count: int, before: int | None, with_inner_steps: bool) -> list[Event]:
    """The last events before an entry's id, newest first."""
    last = 2**62 if before is None else max(0, min(before, 2**62))
    entries = reader.entries_before(last, count, () if with_inner_steps else INNER_STEPS)
    rows = {
        each.id: [] if each.action in (IMPORT, UNDO, ERASE) else first_rows(reader, each) for each in entries
    }
    return _events(reader, entries, rows, {each.id: each.details["kinds"] for each in entries})


def events_of_question(reader: Reader, question: str, count: int) -> list[Event]:
    """The last events that touched a question, newest first. Each tells only of that question."""
    rows: dict[int, list[Row]] = defaultdict(list)
    for record_type in _ABOUT_A_QUESTION:
        for row in reader.rows_about(record_type.name, aliases_of(question)):
            rows[row.entry_id].append(row)
    entries = sorted(reader.entries_with_ids(sorted(rows)[-count:]), key=lambda each: -each.id)
    # An undo or an erasure only restates rows of earlier entries.
    entries = [each for each in entries if each.action not in (UNDO, ERASE)]
    return _events(reader, entries, rows, {n: Counter(row.kind for row in own) for n, own in rows.items()})


def _events(
    reader: Reader,
    entries: Sequence[Entry],
    rows: Mapping[int, list[Row]],
    counts: Mapping[int, Mapping[str, int]],
) -> list[Event]:
    sources = {each["entry"]: each for each in reader.current(SOURCE, [str(each.id) for each in entries])}
    undone = undone_entries(reader.entries(UNDO))
    told = [
        _told(entry, rows[entry.id], counts[entry.id], sources.get(str(entry.id), {})) for entry in entries
    ]
    task_of = {
        each["action"]: each["task"] for each in reader.current(ACTION, [t.write for t in told if t.write])
    }
    told = [each._replace(task=task_of.get(each.write)) if each.write else each for each in told]
    names = [name for each in told for name in (each.question, each.task) if name]
    goals = {each["task"]: each["goal"] for each in reader.current(TASK, names)}
    texts = {each["question"]: each.get("text") for each in reader.current(QUESTION, names)}
    events = []
    for entry, each in zip(entries, told, strict=True):
        source, name = sources.get(str(entry.id), {}), each.task or each.question
        events.append(
            Event(
                entry,
                who=each.who or source.get("author") or _UNSIGNED,
                what=each.what,
                why=each.why or source.get("reason", ""),
                is_undone=entry.id in undone,
                question=None if name in goals else each.question,
                task=name if name in goals else None,
                title=goals.get(name) or texts.get(name) or name or "",
            )
        )
    return events


def _told(entry: Entry, rows: list[Row], counts: Mapping[str, int], source: Fields) -> Told:
    if entry.action == UNDO:
        return Told(f"Took back entry {entry.details['entry']}")
    if entry.action == ERASE:
        return Told("Erased records, at someone's request")
    if entry.action == IMPORT:
        return Told(f"Imported {source.get('file', 'a file')}: {counts_in_words(counts)}")
    return told_of(rows, counts) or Told(f"Recorded {counts_in_words(counts)}")
