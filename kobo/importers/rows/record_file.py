"""Checking and appending calls, questions, decisions, outcomes and reviews, by batches of questions."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Any

from kobo.base.clock import stamp
from kobo.importers.cells.columns import decimal_of_results
from kobo.importers.options import ImportOptions
from kobo.importers.rows.flat_rows import RowLayout, complete_call, drop_grade_of_no_answer, spread_context
from kobo.importers.rows.quantile_cells import gather_quantiles, quantile_fields
from kobo.importers.rows.row_checking import RowChecker, says_pending
from kobo.importers.rows.row_grouping import Splitter, rows_at
from kobo.importers.tables.schemas import RECORD_SCHEMAS
from kobo.importers.tables.table import Table
from kobo.ledger.writing import Writer
from kobo.recording.check_and_store import append_checked, stored_about
from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Row
from kobo.recording.market_questions import MarketRecord, market_questions
from kobo.recording.pseudonyms import stored_pseudonyms, under_pseudonyms
from kobo.recording.question_aliases import StoredIds
from kobo.recording.reopened_questions import FILE_HASH, Reopening
from kobo.recording.rules import Rules
from kobo.records.answer_matching import NO, YES, as_choice
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.ledger_schema import CALL, DECISION, GRADE, OUTCOME, QUESTION, RecordType
from kobo.records.refusals import FieldRefusal, Fix
from kobo.records.typed_records import (
    AGAINST_THE_ANSWER,
    FORECASTS,
    NUMBER_FORECASTS,
    Fields,
    fault_of_forecast,
    is_against_answer,
)

_ROWS_PER_BATCH = 10_000
_POSITIONS = frozenset({"answer", "correct", "confidence", *FORECASTS})


def has_positions(fields: Collection[str]) -> bool:
    return not _POSITIONS.isdisjoint(fields) or bool(quantile_fields(fields))


@dataclass
class RecordFile:
    """The parsed rows of a file of records. Only one batch of them is ever held as records."""

    kind: str
    table: Table
    columns: dict[str, list[Any]]
    options: ImportOptions
    # The exchanges that the settings state, by symbol.
    exchanges: Mapping[str, str]

    def __post_init__(self) -> None:
        self._required = list(RECORD_SCHEMAS[self.kind].required)
        self._quantile_fields = quantile_fields(self.columns)
        # Most files have one way to forecast, and then no row needs that check.
        self._may_mix_forecasts = bool({*self.columns} & {*FORECASTS[1:]} or self._quantile_fields)
        self._has_no_ids = "question" not in self.columns and "symbol" in self.columns
        if self._has_no_ids:
            own_days = [
                each and each.question_on(each.moment[:10]) for each in self._market_records(self.columns)
            ]
            self.columns = self.columns | {"question": own_days}
        if "question" in self.columns and self.kind != "reviews":
            self._required[0] = ("question",)
        if self.kind == "calls" and "made_at" in self.columns:
            self._required.append(("made_at",))

    def store(self, writer: Writer | None, now: datetime, findings: Findings) -> None:
        """Append the good rows. With no writer, only check them, as against an empty ledger."""
        fields = [*self.columns, *((*CONTEXT_DIMENSIONS, "tags") if "context" in self.columns else ())]
        fields += ["status", "sample", "adopted_sample"] if self.kind == "calls" else []
        fields += ["latency_seconds"] if "latency_ms" in self.columns else []
        fields += ["quantiles"] if self._quantile_fields else []
        # A number question is declared by its calls, or by its tolerance.
        fields += ["kind"] if {*fields} & {*NUMBER_FORECASTS, "tolerance"} else []
        layout, options = RowLayout(self.kind, fields), self.options
        decimal = cache(partial(decimal_of_results, self.table, options))
        rules = Rules(
            stamp(now), findings, options.restore, options.horizon_days, options.resolves_after, decimal
        )
        file_hash = self._hash_if_pending()
        reopening = Reopening(writer, file_hash) if writer and "outcome" in self.columns else None
        checker = RowChecker(
            self.kind, self.table, options, Splitter(layout, self.table, findings), rules, reopening
        )
        for batch in self._batches(rules, writer):
            stored = stored_about(writer, list(batch), self._types_to_consult(layout)) if writer else {}
            records: dict[RecordType, list[Fields]] = {each: [] for each in layout.names}
            reopened = []
            for name, rows in batch.items():
                parts, is_reopened = checker.check(name, rows, stored.get(name, {}))
                reopened += [name] * is_reopened
                for record_type, own in parts.items():
                    records[record_type] += [part.fields for part in own]
            # After a bad row the write is rolled back, and the rest is only searched for more.
            if writer and (self.options.skip_bad_rows or not findings.problems):
                append_checked(writer, records, reopened, self.options.restore)
        if writer and file_hash and (writer.receipt.added or writer.receipt.corrected):
            writer.detail[FILE_HASH] = file_hash

    def _hash_if_pending(self) -> str:
        """The hash of a file's outcomes, if any is pending, by which a second import of it is known."""
        outcomes = self.columns.get("outcome", [])
        if not any(says_pending(each) for each in set(outcomes) if each):
            return ""
        return hashlib.sha256(repr((self.columns.get("question"), outcomes)).encode()).hexdigest()

    def _market_records(self, columns: dict[str, list[Any]]) -> list[MarketRecord | None]:
        """What each row's question id is made from, as a log of signals has no ids."""
        absent = [None] * len(self.table)
        moments = columns.get("made_at") or columns.get("decided_at") or absent
        horizons = [
            self.options.horizon_days if days is None else days
            for days in columns.get("horizon_days", absent)
        ]
        rows = zip(columns["symbol"], horizons, moments, columns.get("agent", absent), strict=True)
        return [
            MarketRecord(symbol, days, moment, agent, self.kind == "decisions") if symbol and moment else None
            for symbol, days, moment, agent in rows
        ]

    def _split_at_closes(self, writer: Writer | None, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
        if not self._has_no_ids:
            return columns
        records = self._market_records(columns)
        names = iter(market_questions(writer, [each for each in records if each], self.exchanges))
        return columns | {"question": [each and next(names) for each in records]}

    def _under_pseudonyms(self, writer: Writer | None, findings: Findings) -> dict[str, list[Any]]:
        """The columns with forgotten people's names replaced, so that a log read again brings none back."""
        if not (pseudonyms := stored_pseudonyms(writer) if writer else []):
            return self.columns
        columns = {name: under_pseudonyms(pseudonyms, values, name) for name, values in self.columns.items()}
        pairs = zip(
            zip(*columns.values(), strict=True), zip(*self.columns.values(), strict=True), strict=True
        )
        for row, (new, old) in enumerate(pairs):
            if new != old:
                findings.count("Rows that name a forgotten person, stored under their pseudonym", row)
        return columns

    def _under_stored_ids(self, writer: Writer | None, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
        questions = columns.get("question", [])
        if not writer or not (ids := StoredIds(writer, set(filter(None, questions)))):
            return columns
        kind = DECISION if self.kind == "decisions" else CALL
        pairs = zip(questions, columns.get("agent", [None] * len(questions)), strict=True)
        return columns | {"question": [name and ids.of(name, kind, agent) for name, agent in pairs]}

    def _batches(self, rules: Rules, writer: Writer | None) -> Iterator[dict[str, list[Row]]]:
        absent = [None] * len(self.table)
        columns = self._split_at_closes(writer, self._under_pseudonyms(writer, rules.findings))
        columns = self._under_stored_ids(writer, columns)
        pairs = zip(columns.get("question", absent), columns.get("task", absent), strict=True)
        subjects = [question or task or "" for question, task in pairs]
        # Sorted, a question's rows meet in one batch, and the ledger's index fills in order.
        order = sorted(range(len(subjects)), key=subjects.__getitem__)
        batch: dict[str, list[Row]] = {}
        size = 0
        for row in rows_at(order, columns, rules.findings):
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
            if group[0] == "outcome":
                findings.count("Rows with no outcome yet, left out", number)
                findings.ends["open"] += 1
            else:
                self._reject_as_missing(row, group, rules)
            return False
        if "context" in values and (reason := spread_context(values)):
            findings.reject(number, "context", reason)
        if self.kind == "calls":
            self._check_call(row, rules)
        return number not in findings.problems

    def _reject_as_missing(self, row: Row, group: tuple[str, ...], rules: Rules) -> None:
        if group == ("question",) and "question" not in self.table.places:
            # The id was to be made from the symbol and the date.
            lacking = (name for name in ("symbol", "made_at", "decided_at") if name not in row.values)
            group = (next((name for name in lacking if name in self.table.places), "made_at"),)
        name = next((name for name in group if name in self.table.places), group[0])
        needs = f" (one of {' and '.join(group)} is needed)" if len(group) > 1 else ""
        is_undated = name == "made_at" and name not in self.table.places
        fix = {"values": {name: rules.now[:10]}} if is_undated else None
        rules.findings.reject(row.number, name, f"is missing{needs}", fix=fix)

    def _types_to_consult(self, layout: RowLayout) -> list[RecordType]:
        """The stored records that the rules need, which depends on the columns that the file has."""
        written = layout.names
        wanted = [] if self.kind == "reviews" else [QUESTION, OUTCOME]
        if CALL in written or OUTCOME in written or {"options", "kind", "tolerance"} & {*self.columns}:
            wanted.append(CALL)
        if CALL in written or "symbol" in self.columns or self.options.resolves_after is not None:
            wanted.append(GRADE)
        if DECISION in written:
            wanted.append(DECISION)
        return wanted

    def _check_forecast(self, row: Row, findings: Findings) -> None:
        try:
            gather_quantiles(row.values, self._quantile_fields)
        except FieldRefusal as refusal:
            findings.reject(row.number, refusal.field, refusal.reason)
        if fault := fault_of_forecast(row.values):
            findings.reject(row.number, *fault)

    def _check_call(self, row: Row, rules: Rules) -> None:
        number, values = row
        findings = rules.findings
        complete_call(values)
        if self._may_mix_forecasts:
            self._check_forecast(row, findings)
        if _POSITIONS.isdisjoint(values) and "status" not in values and self.options.blank_answers:
            values["status"] = self.options.blank_answers
        if values.setdefault("status", "answered") != "answered":
            if drop_grade_of_no_answer(values):
                findings.count("Failures and abstentions with a grade, which is left out", number)
        # In a file of grades, this is a call whose grade comes later.
        elif _POSITIONS.isdisjoint(values) and "correct" not in self.columns:
            reason = (
                "is missing, as are probability, confidence and correct. Give one, or the status abstained"
            )
            field = "answer"
            if self._may_mix_forecasts and "answer" not in self.columns:
                field = next(name for name in (*FORECASTS, *self._quantile_fields) if name in self.columns)
                reason = "is missing, and the row has no other forecast. Give one, or the status abstained"
            fix: Fix | None = {"blank_answers": "failed"} if has_positions(self.columns) else None
            findings.reject(number, field, reason, fix=fix)
        elif "probability" in values and "answer" in values:
            remedy = "If it is the chance of the answer, pass --map probability=confidence"
            if is_against_answer(values["probability"], values["answer"]):
                fix = {"mapping": {self.table.name_of("probability"): "confidence"}}
                findings.reject(number, "probability", f"{AGAINST_THE_ANSWER}. {remedy}", fix=fix)
            elif as_choice(values["answer"]) not in (YES, NO) and "confidence" not in values:
                findings.count(
                    f"Calls graded on their probability of yes, not their answer ({remedy})", number
                )
        if values.get("made_at", "")[:10] > rules.now[:10]:
            findings.count("Calls dated in the future, which count only from then", number)
