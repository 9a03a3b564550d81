"""Files of revisions or preferences, which hold texts and no verdicts, read as reviews."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from kobo.base.clock import stamp
from kobo.importers.chat_messages import plain_exchange
from kobo.importers.documents.formats import storable
from kobo.importers.files.json_rows import BrokenRow
from kobo.importers.files.sheets import open_sheets
from kobo.importers.importing import ImportResult, begin_import
from kobo.importers.options import ImportOptions
from kobo.importers.rejected_rows import write_rejects
from kobo.importers.tables.header import Header, folded
from kobo.importers.tables.table import Table, read_table
from kobo.ledger.reading import IMPORT
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Receipt, Writer
from kobo.recording.check_and_store import record
from kobo.recording.findings import Findings
from kobo.records.field_rules import clean_agent
from kobo.records.ledger_schema import REVIEW
from kobo.records.refusals import BadValue, Refusal
from kobo.records.typed_records import Fields, Review
from kobo.scoring.draft_edits import verdict_on_edit

_NAMES = {
    "prompt": "prompt input instruction",
    "draft": "draft response original",
    "final_text": "final_text revised_response revised revision",
    "first": "output_1 response_a chosen",
    "second": "output_2 response_b rejected",
    "label": "label preference winner",
    "agent": "agent model",
    "verdict": "verdict review",
}
_FIELD_OF = {folded(name): field for field, names in _NAMES.items() for name in names.split()}
_WINNERS = {"1": "first", "a": "first", "2": "second", "b": "second"}
_REWORDED = "Rows whose messages ask something else than their prompt, which is left out"
_UNPAIRED = "Rows whose two answers follow different messages, and so make no preference pair"


@dataclass(frozen=True)
class FeedbackFile:
    path: Path
    table: Table
    reviews: list[Fields]
    findings: Findings

    def write(self, ledger: Ledger) -> ImportResult:
        rejects_file = None
        with ledger.write(IMPORT) as writer:
            renamed = begin_import(writer, self.path)
            append_reviews(writer, list(map(renamed, self.reviews)))
            if problems := self.findings.problems.values():
                rejects_file = write_rejects(ledger.path.parent / "rejects", self.table, problems, renamed)
        return self.result(writer.receipt, rejects_file)

    def result(self, receipt: Receipt, rejects_file: Path | None = None) -> ImportResult:
        notice = (
            "It has no verdicts or dates, so each review's verdict is read from its texts, and its date is "
            "today. `kobo export` makes training data of them."
        )
        return ImportResult(
            path=self.path,
            kind="reviews",
            layout="revisions or preferences",
            rows=len(self.table),
            receipt=receipt,
            columns=[],
            notices=[notice, *self.table.counted(self.findings)],
            skipped_rows=len(self.findings.problems),
            rejects_file=rejects_file,
        )


class _BadRow(Exception):
    """Holds the field at fault, and the reason."""


def read_feedback(path: Path, options: ImportOptions, agent: str) -> FeedbackFile | None:
    """Read a file of revisions or preferences, or return None for a file of any other kind."""
    for sheet in open_sheets(path, options):
        try:
            names = next(sheet.rows(), (0, []))[1]
        except Refusal:
            continue
        fields = [options.mapping.get(name, _FIELD_OF.get(folded(name))) for name in names]
        is_pairs = {"first", "second"} <= set(fields) and (
            "label" in fields or "chosen" in map(folded, names)
        )
        is_revisions = {"prompt", "draft", "final_text"} <= set(fields)
        if "verdict" not in fields and (is_revisions or is_pairs):
            places = {field: place for place, field in enumerate(fields) if field}
            return _read(path, Header(sheet, 0, names, places, [], []), fields, options, agent)
    return None


def append_reviews(writer: Writer, reviews: list[Fields]) -> None:
    """Record the reviews. Each is dated by its first import, so a second import changes nothing."""
    dated = {
        each.get("task"): each["reviewed_at"]
        for each in writer.current(REVIEW, [each["task"] for each in reviews])
    }
    timed = (each | {"reviewed_at": dated.get(each["task"], stamp(writer.now))} for each in reviews)
    record(writer, map(Review.from_fields, timed))


def _read(
    path: Path, header: Header, fields: list[str | None], options: ImportOptions, agent: str
) -> FeedbackFile:
    table = read_table(path, header, findings := Findings())
    reviews: dict[str, Fields] = {}
    for number, cells in enumerate(zip(*table.columns, strict=True)):
        if misshapen := table.misshapen.get(number):
            if isinstance(misshapen, BrokenRow) or len(misshapen) > len(cells):
                continue
            # A draft that needed no revision may end its row.
            del findings.problems[number]
        row = {
            field: storable(cell.strip())
            for field, cell in zip(fields, cells, strict=True)
            if field and cell.strip()
        }
        try:
            found = _reviews_of(row, table.places, agent)
        except _BadRow as fault:
            findings.reject(number, *fault.args)
            continue
        reviews |= {each["task"]: each for each in found}
        if len({each["prompt"] for each in found}) > 1:
            findings.count(_UNPAIRED, number)
        elif plain_exchange(row.get("prompt", ""), "")[0] not in found[0]["prompt"]:
            findings.count(_REWORDED, number)
    if findings.problems and not (reviews and options.skip_bad_rows):
        raise table.refusal(
            min(findings.problems.values()),
            f" Nothing was imported. Bad rows: {len(findings.problems):,} of {len(table):,}.",
            [{"skip_bad_rows": True}] if reviews else [],
        )
    return FeedbackFile(path, table, list(reviews.values()), findings)


def _reviews_of(row: dict[str, str], places: dict[str, int], agent: str) -> list[Fields]:
    prompt, reviews = row.get("prompt", ""), []
    try:
        agent = clean_agent(row.get("agent", agent))
    except BadValue as error:
        raise _BadRow("agent", str(error)) from None
    for field, judged in _verdicts(row, places).items():
        review = _in_plain_text(prompt, judged)
        if not review["prompt"]:
            remedy = "" if "prompt" in places else ". --map COLUMN=prompt names its column"
            raise _BadRow("prompt", f"is missing{remedy}")
        if not all(review.values()):
            raise _BadRow("final_text" if review["draft"] else field, "holds no answer")
        # Of the cells as written, so that a review which was stored as messages is mended, not doubled.
        identity = repr((prompt, judged["draft"], judged["verdict"]))
        task = f"feedback-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
        reviews.append(review | {"task": task, "agent": agent, "task_type": "imported"})
    return reviews


def _verdicts(row: dict[str, str], places: dict[str, int]) -> dict[str, Fields]:
    """The review of each text that the row judges, by the field that holds the text."""
    sides = ("first", "second") if "first" in places else ("draft",)
    if blank := [side for side in sides if side not in row]:
        raise _BadRow(blank[0], "is missing")
    if "first" not in places:
        draft, final = row["draft"], row.get("final_text", row["draft"])
        return {"draft": {"draft": draft, "final_text": final, "verdict": verdict_on_edit(draft, final)}}
    if (winner := _WINNERS.get(row.get("label", "" if "label" in places else "1").lower())) is None:
        raise _BadRow("label", "is not 1, 2, A or B")
    return {
        side: {"draft": row[side], "verdict": "approved" if side == winner else "rejected"} for side in sides
    }


def _in_plain_text(prompt: str, judged: Fields) -> Fields:
    asked, draft = map(storable, plain_exchange(prompt, judged["draft"]))
    plain = {"prompt": asked, "draft": draft}
    if "final_text" in judged:
        final = plain["final_text"] = storable(plain_exchange(prompt, judged["final_text"])[1])
        if (draft, final) != (judged["draft"], judged["final_text"]):
            plain["verdict"] = verdict_on_edit(draft, final)
    return judged | plain
