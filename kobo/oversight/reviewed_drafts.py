"""Reviewed drafts, whether KOBO's own or imported, each with the ledger rows behind it."""

from dataclasses import dataclass

from kobo.agents.tasks.running import Work
from kobo.importers.chat_messages import plain_exchange
from kobo.importers.documents.formats import storable
from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import ACCESS, DRAFT, ERROR, REVIEW, TASK
from kobo.records.typed_records import Fields

APPROVALS = ("approved", "minor_revision", "major_revision")


@dataclass(frozen=True)
class Example:
    task: str
    agent: str
    verdict: str
    reviewed_at: str
    prompt: str
    draft: str
    # What the reviewer accepted. Empty for a rejection with no rewrite.
    final: str
    rows: tuple[int, ...]
    work: Work | None
    was_found_wrong: bool
    cites_private: bool
    # The type and tier that KOBO's own task was given, as JSON. Empty for work done elsewhere.
    route: str = ""


def read_examples(reader: Reader) -> list[Example]:
    """Each task's last review, oldest first."""
    tasks, drafts = reader.versions(TASK), reader.versions(DRAFT)
    wrong, private = (
        {each["task"] for each in reader.current(ERROR)},
        {each["document"] for each in reader.current(ACCESS) if each.get("is_private")},
    )
    subjects = reader.subjects_with(REVIEW, "prompt") | {name for (name,) in drafts}
    examples = {}
    for review in sorted(
        (each[-1] for each in reader.versions(REVIEW, subjects).values()),
        key=lambda each: (each.fields["reviewed_at"], each.row_id),
    ):
        fields, rows, work = review.fields, [review.row_id], None
        name = fields.get("task") or fields["question"]
        if (name,) in drafts:
            draft = drafts[name,][-1]
            work = Work.model_validate(draft.fields["work"])
            fields = draft.fields | {"prompt": tasks[name,][-1].fields["goal"], "draft": work.text} | fields
            rows += [draft.row_id, tasks[name,][0].row_id]
        elif "prompt" in fields:
            fields = fields | _plain_texts(fields)
        if fields.get("prompt") and (text := fields.get("draft") or fields.get("final_text")):
            examples[name, fields["agent"]] = Example(
                task=name,
                agent=fields["agent"],
                verdict=fields["verdict"],
                reviewed_at=fields["reviewed_at"],
                prompt=fields["prompt"],
                draft=text,
                final=fields.get("final_text") or (text if fields["verdict"] == "approved" else ""),
                rows=tuple(rows),
                work=work,
                was_found_wrong=name in wrong,
                cites_private=bool(private.intersection(fields.get("cites", []))),
                route=work.route.model_dump_json(include={"task_type", "tier"}) if work else "",
            )
    return list(examples.values())


def _plain_texts(review: Fields) -> Fields:
    """A review's texts in plain form, since one of work done elsewhere may hold chat messages as JSON."""
    texts = {}
    # The draft goes last, since the turns before it are what the agent was asked.
    for name in ("final_text", "draft"):
        if name in review:
            texts["prompt"], texts[name] = map(storable, plain_exchange(review["prompt"], review[name]))
    return texts
