"""Turning one question's rows into the records to store, and counting what becomes of each row."""

from dataclasses import dataclass
from functools import lru_cache

from kobo.importers.cells.readers import NO_OUTCOME_YET
from kobo.importers.options import ImportOptions
from kobo.importers.rows.row_grouping import Splitter
from kobo.importers.tables.table import Table
from kobo.recording.call_states import states_of
from kobo.recording.incoming_records import Part, Parts, Row
from kobo.recording.reopened_questions import Reopening
from kobo.recording.rules import Rules, Stored, is_pending
from kobo.recording.samples import adopt_stored_calls, number_repeats
from kobo.recording.stored_calls import as_made, as_resolved
from kobo.records.answer_matching import PENDING, no_result, option_for
from kobo.records.ledger_schema import CALL, DECISION, GRADE, OUTCOME, QUESTION
from kobo.records.typed_records import Fields

_OWN_KINDS = {"calls": CALL, "decisions": DECISION, "questions": QUESTION}


@dataclass
class RowChecker:
    """Applies the rules to a question's rows, and again without any rows that they reject."""

    kind: str
    table: Table
    options: ImportOptions
    splitter: Splitter
    rules: Rules
    # None while there is no ledger, or no row says "pending".
    reopening: Reopening | None

    def check(self, name: str, rows: list[Row], stored: Stored) -> tuple[Parts, bool]:
        """The records of the rows that pass, and whether they take the stored outcome back."""
        findings = self.rules.findings
        if self.kind == "calls":
            self._give_samples(rows, stored)
        pending = self._take_pending(name, rows, stored) if "outcome" in self.table.places else []
        while True:
            known = len(findings.problems)
            parts = self.splitter.split(rows)
            is_reopened = self._reopens(name, pending, parts, stored)
            if len(findings.problems) == known:
                question, outcome = self.rules.apply(name, parts, stored, is_reopened)
            if len(findings.problems) == known:
                break
            rows, pending = (
                [row for row in each if row.number not in findings.problems] for each in (rows, pending)
            )
        if is_reopened:
            findings.count("Questions set back to pending, which lose their grades", pending[0].number)
        elif outcome and rows and "outcome" in self.table.places and not parts.get(OUTCOME):
            said, remedy = ("pending", "--restore") if pending else ("empty", 'The outcome "pending"')
            if pending or self.kind == "outcomes" or self._gave_outcome(name, stored):
                notice = f"Questions that are {said} here, but keep a stored outcome ({remedy} takes it back)"
                findings.count(notice, rows[0].number)
        self._count(rows, parts, stored, question, outcome, is_reopened)
        return parts, is_reopened

    def _give_samples(self, rows: list[Row], stored: Stored) -> None:
        calls, findings = [row.values for row in rows], self.rules.findings
        if len({call["agent"] for call in calls}) < len(calls):
            has_no_times = "made_at" not in self.table.places or "made_at" in self.table.given
            for place in number_repeats(calls, has_no_times or self.options.repeats_are_samples):
                findings.count(
                    "Rows that repeat a question, agent and variant, taken as samples", rows[place].number
                )
                findings.has_repeats = True
        if CALL in stored and "sample" in self.table.places:
            adopt_stored_calls(calls, stored[CALL])

    def _take_pending(self, name: str, rows: list[Row], stored: Stored) -> list[Row]:
        """Remove the outcome from rows where it says "pending", and return those rows."""
        pending = []
        for row in rows:
            word = row.values.get("outcome")
            if word is None or not says_pending(word):
                continue
            asked = [
                *(each.fields for each in stored.get(QUESTION, {}).get((name,), [])[-1:]),
                *(each.values for each in rows),
            ]
            if not any(option_for(word, each["options"]) for each in asked if "options" in each):
                del row.values["outcome"]
                pending.append(row)
                self.rules.findings.count(
                    f"Cells of {self.table.name_of('outcome')!r} with {word!r}, read as empty", row.number
                )
        return pending

    def _reopens(self, name: str, pending: list[Row], parts: Parts, stored: Stored) -> bool:
        versions = stored.get(OUTCOME, {}).get((name,))
        if not pending or not versions or versions[-1].fields.get("outcome", PENDING) == PENDING:
            return False
        if any("outcome" in part.fields for part in parts.get(OUTCOME, ())):
            return False
        return self.options.restore or self._gave_outcome(name, stored)

    def _gave_outcome(self, name: str, stored: Stored) -> bool:
        """Whether the stored outcome came from an earlier state of this file, as far as can be told."""
        own_rows = None
        if own_kind := _OWN_KINDS.get(self.kind):
            own_rows = [each.row_id for versions in stored.get(own_kind, {}).values() for each in versions]
        return self.reopening is not None and self.reopening.is_news(stored[OUTCOME][name,][-1], own_rows)

    def _count(
        self,
        rows: list[Row],
        parts: Parts,
        stored: Stored,
        question: Fields,
        outcome: Fields,
        is_reopened: bool,
    ) -> None:
        ends, now = self.rules.findings.ends, self.rules.now
        calls = {key: as_made(versions) for key, versions in stored.get(CALL, {}).items()}
        new = {CALL.key_of(part.fields): part for part in parts.get(CALL, ())}
        for key, part in new.items():
            calls[key] = _as_made(part, calls[key].get("made_at", now) if key in calls else now)
        self.rules.warn(parts, question, outcome, list(calls.values()))
        if self.kind != "calls":
            is_left = [
                self.kind == "outcomes" and row.values.keys().isdisjoint(("outcome", "pnl")) for row in rows
            ]
            ends.update("open" if each and not is_reopened else "taken" for each in is_left)
            return
        grades = {key: as_resolved(versions) for key, versions in stored.get(GRADE, {}).items()}
        for part in parts.get(GRADE, ()):
            key = GRADE.key_of(part.fields)
            grades[key] = grades.get(key, {"resolved_at": now}) | part.fields
        was_reopened = any(is_pending(each[-1].fields, question) for each in stored.get(OUTCOME, {}).values())
        is_withheld = not outcome and (is_reopened or was_reopened)
        states = states_of(calls, {} if is_withheld else grades, question, outcome, now)
        ends.update(map(states.__getitem__, new))
        ends["repeated"] += len(rows) - len(new)


@lru_cache(maxsize=1024)
def says_pending(outcome: str) -> bool:
    """Whether a cell says that there is no outcome yet. In a file, though not from Python, "n/a" does."""
    return no_result(outcome) == PENDING or outcome.lower() in NO_OUTCOME_YET


def _as_made(part: Part, first_stored_at: str) -> Fields:
    call = part.fields
    if "adopted_sample" in call:
        call = call | {"sample": call["adopted_sample"]}
    return call if "made_at" in call else call | {"made_at": first_stored_at}
