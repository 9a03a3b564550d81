"""Files of revisions or preferences, which hold texts and no verdicts, read as reviews."""

import hashlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from kobo.clock import stamp
from kobo.ingest.chat_messages import plain_exchange
from kobo.ingest.document_formats import storable
from kobo.ingest.findings import Refusal, quoted
from kobo.ingest.header import folded
from kobo.ingest.json_rows import BrokenRow
from kobo.ingest.options import ImportOptions
from kobo.ingest.sheets import Sheet, open_sheets
from kobo.ledger.kinds import REVIEW, Fields
from kobo.ledger.reading import IMPORT
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Receipt
from kobo.recording.pseudonyms import stored_pseudonyms, under_pseudonyms
from kobo.scoring.edits import verdict_on_edit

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


def read_feedback(path: Path, options: ImportOptions, agent: str) -> list[Fields] | None:
    """None for a file of any other kind."""
    for sheet in open_sheets(path, options):
        try:
            header = next(sheet.rows(), (0, []))[1]
        except Refusal:
            continue
        fields = [options.mapping.get(name, _FIELD_OF.get(folded(name))) for name in header]
        is_pairs = {"first", "second"} <= set(fields) and (
            "label" in fields or "chosen" in map(folded, header)
        )
        is_revisions = {"prompt", "draft", "final_text"} <= set(fields)
        if "verdict" not in fields and (is_revisions or (is_pairs and _has_prompts(sheet, fields))):
            return list({each["task"]: each for each in _reviews(path, sheet, fields, agent)}.values())
    return None


def store_feedback(ledger: Ledger, reviews: list[Fields], file_name: str = "") -> Receipt:
    """They are dated by their first import, so a second changes nothing."""
    with ledger.write(IMPORT) as writer:
        pseudonyms = stored_pseudonyms(writer)
        writer.name_source(under_pseudonyms(pseudonyms, file_name, "file"))
        reviews = [under_pseudonyms(pseudonyms, each) for each in reviews]
        dated = {
            each.get("task"): each["reviewed_at"]
            for each in writer.current(REVIEW, [each["task"] for each in reviews])
        }
        writer.append(
            REVIEW, [each | {"reviewed_at": dated.get(each["task"], stamp(writer.now))} for each in reviews]
        )
    return writer.receipt


def _has_prompts(sheet: Sheet, fields: list[str | None]) -> bool:
    """Pairs of whole conversations need no column for the prompt."""
    if "prompt" in fields:
        return True
    _, cells = next(islice(sheet.rows(), 1, None), (0, []))
    return bool(plain_exchange("", dict(zip(fields, cells, strict=False)).get("first", ""))[0])


def _reviews(path: Path, sheet: Sheet, fields: list[str | None], agent: str) -> Iterator[Fields]:
    rows = sheet.rows()
    next(rows)
    for number, cells in (row for row in rows if any(row[1])):
        place = f"{path}, {sheet.unit} {number}"
        row = {
            field: storable(cell.strip())
            for field, cell in zip(fields, cells, strict=False)
            if field and cell.strip()
        }
        incomplete = Refusal(f"{place} lacks its prompt or a text. Nothing was imported.")
        needed = ("first", "second") if "first" in fields else ("draft",)
        if isinstance(cells, BrokenRow) or not all(name in row for name in needed):
            raise incomplete
        if "first" in fields:
            if (winner := _WINNERS.get(row.get("label", "" if "label" in fields else "1").lower())) is None:
                raise Refusal(
                    f"{place}: the label {quoted(row.get('label', ''))} is not 1, 2, A or B. "
                    "Nothing was imported."
                )
            judged = [
                {"draft": row[side], "verdict": "approved" if side == winner else "rejected"}
                for side in ("first", "second")
            ]
        else:
            final = row.get("final_text", row["draft"])
            judged = [
                {"draft": row["draft"], "final_text": final, "verdict": verdict_on_edit(row["draft"], final)}
            ]
        for each in judged:
            # Of the cells as written, so that a review which was stored as messages is mended, not doubled.
            identity = repr((row.get("prompt", ""), each["draft"], each["verdict"]))
            review = _in_plain_text(row.get("prompt", ""), each)
            if not all(review.values()):
                raise incomplete
            yield review | {
                "task": f"feedback-{hashlib.sha256(identity.encode()).hexdigest()[:16]}",
                "agent": row.get("agent", agent),
                "task_type": "imported",
            }


def _in_plain_text(prompt: str, judged: Fields) -> Fields:
    asked, draft = map(storable, plain_exchange(prompt, judged["draft"]))
    plain = {"prompt": asked, "draft": draft}
    if "final_text" in judged:
        final = plain["final_text"] = storable(plain_exchange(prompt, judged["final_text"])[1])
        if (draft, final) != (judged["draft"], judged["final_text"]):
            plain["verdict"] = verdict_on_edit(draft, final)
    return judged | plain
