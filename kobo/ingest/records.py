"""Checking and appending calls, questions, decisions, outcomes and reviews, by batches of questions."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kobo.clock import stamp
from kobo.ingest.findings import Findings
from kobo.ingest.options import ImportOptions
from kobo.ingest.rules import Rules, Stored
from kobo.ingest.schemas import RECORD_SCHEMAS
from kobo.ingest.splitting import Parts, Row, Splitter, merge_into, rows_at
from kobo.ingest.table import Table
from kobo.ingest.words import NO, YES
from kobo.ledger.kinds import CALL, CONTEXT_DIMENSIONS, GRADE, OUTCOME, QUESTION, Fields, Kind
from kobo.ledger.writing import Writer

_ROWS_PER_BATCH = 10_000
_POSITIONS = frozenset({"answer", "probability", "correct", "confidence"})


@dataclass
class RecordFile:
    """Parsed rows of one of the five kinds. Only one batch of them is ever held as records."""

    kind: str
    table: Table
    columns: dict[str, list[Any]]
    options: ImportOptions
    # The origin that the ledger assumes for this write, and so leaves out.
    default_origin: str = "imported"
    # A required field that the stored record has already.
    waived: str | None = None

    def __post_init__(self) -> None:
        self._required = [group for group in RECORD_SCHEMAS[self.kind].required if group != (self.waived,)]
        if "question" not in self.columns and "symbol" in self.columns:
            self.columns = self.columns | {"question": self._questions_from_symbols()}
        if "question" in self.columns and self.kind != "reviews":
            self._required[0] = ("question",)

    def store(self, writer: Writer | None, now: datetime, findings: Findings) -> None:
        """Append the good rows. With no writer, only check them, as against an empty ledger."""
        fields = [*self.columns, *(CONTEXT_DIMENSIONS if "context" in self.columns else ())]
        fields += ["status"] if self.kind == "calls" else []
        splitter = Splitter(self.kind, fields, self.table, findings)
        rules = Rules(self.options, stamp(now), findings)
        for batch in self._batches(rules):
            stored = self._stored(writer, list(batch), splitter.kinds) if writer else {}
            records: dict[Kind, list[Fields]] = {kind: [] for kind in splitter.kinds}
            for name, rows in batch.items():
                for kind, parts in _settle(name, rows, stored.get(name, {}), splitter, rules).items():
                    records[kind] += [part.fields for part in parts]
            # After a bad row the write is rolled back, and the rest is only searched for more.
            if writer and (self.options.skip_bad_rows or not findings.problems):
                self._drop_defaults(records.get(CALL, []))
                for kind, batch_fields in records.items():
                    writer.append(kind, batch_fields, can_restore=self.options.restore)

    def _questions_from_symbols(self) -> list[str | None]:
        """A log of signals has no question ids: a symbol, a day and a horizon make one."""
        absent = [None] * len(self.table)
        moments = self.columns.get("made_at") or self.columns.get("decided_at") or absent
        names: list[str | None] = []
        for symbol, moment, days in zip(
            self.columns["symbol"], moments, self.columns.get("horizon_days", absent), strict=True
        ):
            days = self.options.horizon_days if days is None else days
            over = "" if days is None else f" over {days}d"
            names.append(f"{symbol} on {moment[:10]}{over}" if symbol and moment else None)
        return names

    def _batches(self, rules: Rules) -> Iterator[dict[str, list[Row]]]:
        absent = [None] * len(self.table)
        pairs = zip(self.columns.get("question", absent), self.columns.get("task", absent), strict=True)
        subjects = [question or task or "" for question, task in pairs]
        # Sorted, a question's rows meet in one batch, and the ledger's index fills in order.
        order = sorted(range(len(subjects)), key=subjects.__getitem__)
        batch: dict[str, list[Row]] = {}
        size = 0
        for row in rows_at(order, self.columns, rules.findings):
            name = subjects[row.number]
            if size >= _ROWS_PER_BATCH and name not in batch:
                yield batch
                batch, size = {}, 0
            if self._is_usable(row, rules):
                batch.setdefault(name, []).append(row)
                size += 1
        if batch:
            yield batch

    def _is_usable(self, row: Row, rules: Rules) -> bool:
        """Apply the rules that need only the row itself."""
        number, values = row
        findings = rules.findings
        for group in self._required:
            if group[0] in values or not values.keys().isdisjoint(group):
                continue
            if group[0] == "outcome" and self.table.path:
                findings.count("Rows with no outcome yet, left out", number)
            else:
                self._reject_as_missing(row, group, findings)
            return False
        if "context" in values and (disputed := merge_into(values, values.pop("context"))):
            findings.reject(number, "context", f"contradicts the {disputed[0]} given beside it")
        if self.kind == "calls":
            _check_call(row, rules)
        return number not in findings.problems

    def _reject_as_missing(self, row: Row, group: tuple[str, ...], findings: Findings) -> None:
        if group == ("question",) and "question" not in self.table.places:
            # The id was to be made from the symbol and the date.
            lacking = (field for field in ("symbol", "made_at", "decided_at") if field not in row.values)
            group = (next((field for field in lacking if field in self.table.places), "question"),)
        field = next((field for field in group if field in self.table.places), group[0])
        needs = f" (one of {' and '.join(group)} is needed)" if len(group) > 1 else ""
        findings.reject(row.number, field, f"is missing{needs}")

    def _stored(self, writer: Writer, names: list[str], kinds: list[Kind]) -> dict[str, Stored]:
        """What the rules need from the ledger, which depends on the columns that the file has."""
        wanted = [] if self.kind == "reviews" else [QUESTION, OUTCOME]
        if CALL in kinds or OUTCOME in kinds or "options" in self.columns:
            wanted.append(CALL)
        if "symbol" in self.columns or self.options.resolves_after is not None:
            wanted.append(GRADE)
        stored: dict[str, Stored] = {}
        for kind in wanted:
            for key, versions in writer.versions(kind, names).items():
                stored.setdefault(key[0], {}).setdefault(kind, {})[key] = versions
        return stored

    def _drop_defaults(self, calls: list[Fields]) -> None:
        for field, default in (("status", "answered"), ("origin", self.default_origin)):
            for call in calls:
                if call.get(field) == default:
                    del call[field]


def _settle(name: str, rows: list[Row], stored: Stored, splitter: Splitter, rules: Rules) -> Parts:
    """One question's records, to which no rejected row contributes anything."""
    problems = rules.findings.problems
    while True:
        known = len(problems)
        parts = splitter.split(rows)
        if len(problems) == known:
            rules.apply(name, parts, stored)
        if len(problems) == known:
            rules.warn(parts)
            return parts
        rows = [row for row in rows if row.number not in problems]


def _check_call(row: Row, rules: Rules) -> None:
    number, values = row
    findings = rules.findings
    if values.setdefault("status", "answered") != "answered":
        values.pop("correct", None)
    elif _POSITIONS.isdisjoint(values):
        reason = "is missing, as are probability, confidence and correct. Give one, or the status abstained"
        findings.reject(number, "answer", reason)
    elif "probability" in values and "answer" in values:
        answer, probability = values["answer"].lower(), values["probability"]
        remedy = "If it is the chance of the answer, pass --map probability=confidence"
        if (answer in YES and probability < 0.5) or (answer in NO and probability > 0.5):
            findings.reject(number, "probability", f"is the chance of yes, against the answer. {remedy}")
        elif answer not in YES and answer not in NO and "confidence" not in values:
            findings.count(f"Calls graded on their probability of yes, not their answer ({remedy})", number)
    if values["made_at"][:10] > rules.now[:10]:
        findings.count("Calls dated in the future, which count only from then", number)
