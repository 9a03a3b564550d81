"""What memory holds: each version of a document, decision, outcome or review, and when it stood."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from kobo.importers.documents.importing import is_held
from kobo.ledger.reading import Reader, Version
from kobo.records.personal_data import redacted
from kobo.records.record_types import (
    ACCESS,
    CAUSAL_FIELDS,
    DECISION,
    DOCUMENT,
    EXTRACTION,
    OUTCOME,
    QUESTION,
    REVIEW,
    Fields,
)

EPISODE = "episode"
LAYERS = ("document", "fact", "lesson", "playbook", "summary", "decision", EPISODE)
DOCUMENT_KINDS = (DOCUMENT, ACCESS, EXTRACTION)
EVENT_KINDS = (QUESTION, DECISION, OUTCOME, REVIEW)


@dataclass(frozen=True)
class Item:
    """Moments are as the ledger spells them."""

    # The ledger's row.
    id: int
    # What the ledger files it under: a document's id, or a question or task.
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
    # Whether it says anything in a person's words, and so is worth embedding.
    has_prose: bool = True
    # Other documents' ids, by relation.
    links: dict[str, list[str]] = field(default_factory=dict)
    # What a model found in it: entities, and pairs of cause and effect.
    extracted: Fields = field(default_factory=dict)


def document_items(reader: Reader, subjects: Collection[str]) -> Iterator[Item]:
    """Nothing private, and no version that waits for consent."""
    access = {each["document"]: each for each in reader.current(ACCESS)}
    extracted = {each["row"]: each for each in reader.current(EXTRACTION, subjects)}
    for (name,), versions in reader.versions(DOCUMENT, subjects).items():
        rules = access.get(name, {})
        for number, version, until in _spans(versions):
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
    questions, decisions = reader.versions(QUESTION, subjects), reader.versions(DECISION, subjects)
    for kind, records in (
        (DECISION, decisions),
        *((each, reader.versions(each, subjects)) for each in (OUTCOME, REVIEW)),
    ):
        for key, versions in records.items():
            subject = kind.subject_of(versions[0].fields)
            is_decided = (subject,) in decisions
            for number, version, until in _spans(versions):
                fields, asked = version.fields, _asked(questions.get((subject,), []), version.known_at)
                words = fields.get("rationale") or fields.get("reason") or ""
                links = {}
                if is_decided and kind is OUTCOME:
                    links["caused_by"] = [f"decision:{subject}"]
                elif is_decided and fields.get("verdict") == "overridden":
                    links["contradicts"] = [f"decision:{subject}"]
                yield Item(
                    id=version.row_id,
                    subject=subject,
                    doc_id=":".join([kind.name, *filter(None, key)]),
                    version=number,
                    # What came of a decision is kept as long as the decision.
                    layer="decision" if is_decided and kind is not REVIEW else EPISODE,
                    title=redacted(asked or subject),
                    text=redacted(_TELLERS[kind.name](fields, asked or subject)),
                    source=f"ledger row {version.row_id}",
                    created_at=fields.get(kind.event_time or "", version.known_at),
                    known_from=version.known_at,
                    known_until=until,
                    author=fields.get("decided_by") or fields.get("reviewer"),
                    thread=f"question:{subject}",
                    has_prose=" " in words or bool(asked),
                    links=links,
                )


def _spans(versions: list[Version]) -> Iterator[tuple[int, Version, str | None]]:
    for number, version in enumerate(versions, 1):
        yield number, version, min((later.known_at for later in versions[number:]), default=None)


def _asked(versions: list[Version], moment: str) -> str:
    """The question's text as it stood then. The first wording always stands."""
    worded = [each for each in versions if "text" in each.fields]
    return (
        [worded[0], *(each for each in worded if each.known_at <= moment)][-1].fields["text"]
        if worded
        else ""
    )


def _told(opening: str, fields: Fields, **labels: str) -> str:
    return " ".join(
        [opening, *(f"{label}: {fields[name]}" for name, label in labels.items() if name in fields)]
    )


_TELLERS = {
    "decision": lambda fields, asked: _told(
        f'On "{asked}" the team decided: {fields.get("action")}.', fields, rationale="Why"
    ),
    "outcome": lambda fields, asked: _told(
        f'The outcome of "{asked}" was {fields.get("outcome", "not named")}.', fields, pnl="Result"
    ),
    "review": lambda fields, asked: _told(
        f'Review of {fields["agent"]}\'s work on "{asked}": {fields["verdict"].replace("_", " ")}.',
        fields,
        final_answer="Final answer",
        reason="Reason",
    ),
}
