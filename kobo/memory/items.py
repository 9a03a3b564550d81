"""Turning the ledger's documents, decisions, outcomes and reviews into the items that memory indexes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from kobo.importers.documents.importing import is_held
from kobo.ledger.reading import Reader, Version
from kobo.records.ledger_schema import (
    ACCESS,
    CAUSAL_FIELDS,
    DECISION,
    DOCUMENT,
    EXTRACTION,
    OUTCOME,
    QUESTION,
    REVIEW,
)
from kobo.records.personal_data import redacted
from kobo.records.typed_records import Fields

EPISODE = "episode"
LAYERS = ("document", "fact", "lesson", "playbook", "summary", "decision", EPISODE)
DOCUMENT_TYPES = (DOCUMENT, ACCESS, EXTRACTION)
EVENT_TYPES = (QUESTION, DECISION, OUTCOME, REVIEW)


@dataclass(frozen=True)
class Item:
    """One version of a record, as searchable text. It is current from `known_from` until `known_until`.

    Times are text, as `clock.stamp` formats them.
    """

    # The id of its row in the ledger.
    id: int
    # Its subject in the ledger: the id of a document, a question or a task.
    subject: str
    doc_id: str
    version: int
    layer: str
    title: str
    text: str
    source: str
    created_at: str
    known_from: str
    known_until: str | None
    author: str | None = None
    thread: str | None = None
    format: str = "markdown"
    # Whether it holds free text, and not only ids and values. Only such items are worth embedding.
    has_prose: bool = True
    # Other documents' ids, by relation.
    links: dict[str, list[str]] = field(default_factory=dict)
    # What a model found in it: entities, and pairs of cause and effect.
    extracted: Fields = field(default_factory=dict)


def document_items(reader: Reader, subjects: Collection[str]) -> Iterator[Item]:
    """Yield each version of these documents, except private ones and those that are waiting for consent."""
    access = {each["document"]: each for each in reader.current(ACCESS)}
    extracted = {each["row"]: each for each in reader.current(EXTRACTION, subjects)}
    for (name,), versions in reader.versions(DOCUMENT, subjects).items():
        rules = access.get(name, {})
        for number, version, until in _numbered_versions(versions):
            fields = version.fields
            is_private = any(
                access.get(each, {}).get("is_private") for each in (name, *fields.get("cites", []))
            )
            if is_private or is_held(version, rules):
                continue
            yield Item(
                id=version.row_id,
                subject=name,
                doc_id=name,
                version=number,
                layer=fields.get("layer", "document"),
                title=fields.get("title", ""),
                text=fields["text"],
                source=fields.get("source") or name,
                created_at=fields.get("created_at", version.known_at),
                known_from=version.known_at,
                known_until=until,
                author=fields.get("author"),
                thread=fields.get("thread"),
                format=fields.get("format", "markdown"),
                links={relation: fields[relation] for relation in CAUSAL_FIELDS if relation in fields},
                extracted=extracted.get(version.row_id, {}),
            )


def event_items(reader: Reader, subjects: Collection[str]) -> Iterator[Item]:
    """Yield each version of the decisions, outcomes and reviews on these questions or tasks."""
    questions, decisions = reader.versions(QUESTION, subjects), reader.versions(DECISION, subjects)
    for record_type, records in (
        (DECISION, decisions),
        *((each, reader.versions(each, subjects)) for each in (OUTCOME, REVIEW)),
    ):
        for key, versions in records.items():
            subject = record_type.subject_of(versions[0].fields)
            is_decided = (subject,) in decisions
            for number, version, until in _numbered_versions(versions):
                fields, question_text = (
                    version.fields,
                    _question_text(questions.get((subject,), []), version.known_at),
                )
                explanation = fields.get("rationale") or fields.get("reason") or ""
                links = {}
                if is_decided and record_type is OUTCOME:
                    links["caused_by"] = [f"decision:{subject}"]
                elif is_decided and fields.get("verdict") == "overridden":
                    links["contradicts"] = [f"decision:{subject}"]
                yield Item(
                    id=version.row_id,
                    subject=subject,
                    doc_id=":".join([record_type.name, *filter(None, key)]),
                    version=number,
                    # A decision's outcome shares its layer, so that it does not expire as an episode does.
                    layer="decision" if is_decided and record_type is not REVIEW else EPISODE,
                    title=redacted(question_text or subject),
                    text=redacted(_TEXT_BUILDERS[record_type.name](fields, question_text or subject)),
                    source=f"ledger row {version.row_id}",
                    created_at=fields.get(record_type.event_time or "", version.known_at),
                    known_from=version.known_at,
                    known_until=until,
                    author=fields.get("decided_by") or fields.get("reviewer"),
                    thread=f"question:{subject}",
                    has_prose=" " in explanation or bool(question_text),
                    links=links,
                )


def _numbered_versions(versions: list[Version]) -> Iterator[tuple[int, Version, str | None]]:
    """Yield each version with its number and the time at which a later one replaced it, if any did."""
    for number, version in enumerate(versions, 1):
        yield number, version, min((later.known_at for later in versions[number:]), default=None)


def _question_text(versions: list[Version], moment: str) -> str:
    """Return the question's text as of `moment`, or its first wording if it had none by then."""
    worded = [each for each in versions if "text" in each.fields]
    return (
        [worded[0], *(each for each in worded if each.known_at <= moment)][-1].fields["text"]
        if worded
        else ""
    )


def _with_details(opening: str, fields: Fields, **labels: str) -> str:
    return " ".join(
        [opening, *(f"{label}: {fields[name]}" for name, label in labels.items() if name in fields)]
    )


_TEXT_BUILDERS = {
    "decision": lambda fields, question_text: _with_details(
        f'On "{question_text}" the team decided: {fields.get("action")}.', fields, rationale="Why"
    ),
    "outcome": lambda fields, question_text: _with_details(
        f'The outcome of "{question_text}" was {fields.get("outcome", "not named")}.', fields, pnl="Result"
    ),
    "review": lambda fields, question_text: _with_details(
        f'Review of {fields["agent"]}\'s work on "{question_text}": {fields["verdict"].replace("_", " ")}.',
        fields,
        final_answer="Final answer",
        reason="Reason",
    ),
}
