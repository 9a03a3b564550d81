"""The rules that one question's records must meet, among themselves and against the ledger."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from kobo.base.clock import stamp
from kobo.ledger.reading import Key, Version
from kobo.recording.call_states import is_stray
from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Part, Parts
from kobo.recording.number_rules import (
    check_against_stored,
    check_number_question,
    declare_number,
    doubts_of_scale,
    is_estimate,
    spell_as_numbers,
)
from kobo.records.answer_matching import (
    CHOSEN_ONLY,
    DIRECTIONS,
    NO,
    PENDING,
    YES,
    as_choice,
    no_result,
    option_for,
)
from kobo.records.ledger_schema import CALL, DECISION, GRADE, OUTCOME, QUESTION, RecordType
from kobo.records.limits import MAX_AGENTS_ON_A_QUESTION
from kobo.records.question_kinds import is_pooled_by_direction, kind_of
from kobo.records.refusals import quoted
from kobo.records.typed_records import Fields

_USUAL_HORIZON_DAYS = 5

# What the ledger holds about one question.
Stored = dict[RecordType, dict[Key, list[Version]]]


@dataclass(frozen=True)
class Rules:
    # The present, as the ledger spells it.
    now: str
    findings: Findings
    # Whether a record that equals an earlier, corrected version brings that version back.
    restore: bool = False
    # What an import's flags say to assume where a file is silent.
    horizon_days: int | None = None
    resolves_after: timedelta | None = None
    # Gives the decimal mark of answers and outcomes. It is asked only about number questions.
    decimal: Callable[[], str] = lambda: "point"

    def apply(self, name: str, parts: Parts, stored: Stored, is_reopened: bool) -> tuple[Fields, Fields]:
        """Complete the records with what is assumed, and reject the rows that break a rule.

        Returns the question and its outcome as they will stand.
        """
        question_versions = stored.get(QUESTION, {}).get((name,), [])
        stored_question = self._standing(question_versions, None)
        declare_number(name, parts, stored_question)
        question_part = next(iter(parts.get(QUESTION, ())), None)
        outcome_part = next(iter(parts.get(OUTCOME, ())), None)
        calls = parts.get(CALL, [])
        stored_calls = [versions[-1].fields for versions in stored.get(CALL, {}).values()]
        outcome_versions = stored.get(OUTCOME, {}).get((name,), [])

        if len(calls) + len(stored_calls) > MAX_AGENTS_ON_A_QUESTION:
            self._limit_agents(calls, stored_calls)
        has_result = outcome_part or outcome_versions or parts.get(GRADE) or stored.get(GRADE)
        if question_part:
            if "tags" in question_part.fields and question_versions:
                question_part.fields["tags"] = (
                    question_versions[-1].fields.get("tags", {}) | question_part.fields["tags"]
                )
            if question_part.fields.get("kind") != "number":
                self._require_horizon(question_part, question_versions, bool(has_result))
        question = self._standing(question_versions, question_part)
        if is_number := question.get("kind") == "number":
            spell_as_numbers(parts, question, self.decimal, self.findings)
        if "symbol" in question and not has_result:
            for call in calls:
                if "made_at" not in call.fields:
                    reason = (
                        "is missing, and prices cannot settle a call with no date. Pass --set made_at=DATE"
                    )
                    call.reject(self.findings, "made_at", reason, {"values": {"made_at": self.now[:10]}})
        if "options" in question:
            self._spell_as_options(parts, question)
        if self.resolves_after is not None:
            self._assume_dates(parts, stored, [*stored_calls, *(call.fields for call in calls)])
        if outcome_part and outcome_versions and outcome_versions[-1].fields.get("outcome") == PENDING:
            self._date_second_outcome(outcome_part, outcome_versions)
        outcome = self._standing(outcome_versions, outcome_part)
        if is_reopened or is_pending(outcome, question):
            outcome = {}

        if outcome:
            resolved_at = outcome.get("resolved_at") or (
                outcome_versions[0].known_at if outcome_versions else self.now
            )
            self._check_calls(calls, question, outcome, resolved_at)
        if stored_calls:
            replaced = {CALL.key_of(call.fields) for call in calls}
            stored_calls = [call for call in stored_calls if CALL.key_of(call) not in replaced]
        if is_number or any(is_estimate(call.fields) for call in calls):
            check_number_question(parts, question, outcome, stored_calls, self.findings)
            check_against_stored(parts, stored_question, outcome, self.decimal, self.findings)
        if outcome_part and outcome:
            self._check_outcome(outcome_part, question, outcome, stored_calls)
        if question_part and "options" in question_part.fields:
            self._check_options(question_part, question, stored_calls, outcome, outcome_part)
        self._check_grades(parts.get(GRADE, []))
        return question, outcome

    def _date_second_outcome(self, part: Part, versions: list[Version]) -> None:
        """Date an outcome that follows one which was taken back, or it would inherit that one's date."""
        if "outcome" in part.fields and self._standing(versions, part).get("outcome") != PENDING:
            part.fields.setdefault("resolved_at", self.now)

    def _limit_agents(self, calls: list[Part], stored_calls: list[Fields]) -> None:
        agents = {call["agent"] for call in stored_calls}
        reason = (
            f"is beyond the limit of {MAX_AGENTS_ON_A_QUESTION:,} agents on one question. "
            "Are the right columns read as agent and question? --dry-run shows them"
        )
        for call in calls:
            if len(agents) < MAX_AGENTS_ON_A_QUESTION:
                agents.add(call.fields["agent"])
            elif call.fields["agent"] not in agents:
                call.reject(self.findings, "agent", reason)

    def _standing(self, versions: list[Version], part: Part | None) -> Fields:
        """The record as it will be after this write."""
        latest = versions[-1].fields if versions else {}
        if part is None:
            return latest
        is_repeat = any(part.fields.items() <= version.fields.items() for version in versions)
        return latest if is_repeat and not self.restore else latest | part.fields

    def _require_horizon(self, part: Part, versions: list[Version], has_result: bool) -> None:
        question = self._standing(versions, part)
        if "symbol" not in part.fields or "horizon_days" in part.fields:
            return
        # Said even where it is stored, so that it outlasts the undoing of another import.
        if self.horizon_days is not None and question.get("horizon_days") in (
            None,
            self.horizon_days,
        ):
            part.fields["horizon_days"] = self.horizon_days
        elif not has_result and "horizon_days" not in question:
            reason = "needs a horizon to be settled from prices. Give horizon_days, or pass --horizon-days N"
            part.reject(self.findings, "symbol", reason, {"horizon_days": _USUAL_HORIZON_DAYS})

    def _spell_as_options(self, parts: Parts, question: Fields) -> None:
        options, is_market = question["options"], kind_of(question) == "market"
        for record_type, field in ((CALL, "answer"), (OUTCOME, "outcome"), (DECISION, "action")):
            for part in parts.get(record_type, ()):
                word = part.fields.get(field)
                if word is None or word in options:
                    continue
                # An action such as "buy" says what was done, so it stays as written.
                is_required = _must_be_an_option(record_type, part.fields)
                if option := option_for(word, options, is_market and is_required):
                    part.fields[field] = option
                elif is_required:
                    part.reject(self.findings, field, f"is not among the options {quoted('|'.join(options))}")
        for part in parts.get(CALL, ()):
            if chances := part.fields.get("probabilities"):
                spelled = {option_for(word, options, is_market): chance for word, chance in chances.items()}
                if None in spelled or len(spelled) < len(chances):
                    reason = f"does not name each of its options once, among {quoted('|'.join(options))}"
                    part.reject(self.findings, "probabilities", reason)
                else:
                    part.fields["probabilities"] = spelled

    def _assume_dates(self, parts: Parts, stored: Stored, calls: list[Fields]) -> None:
        """Date results `resolves_after` their calls. An assumed date never replaces one that is stored."""
        assert self.resolves_after is not None
        last_call = max((call["made_at"] for call in calls if "made_at" in call), default=None)
        for record_type in (GRADE, OUTCOME):
            for part in parts.get(record_type, ()):
                versions = stored.get(record_type, {}).get(record_type.key_of(part.fields))
                if "resolved_at" not in part.fields and (start := part.fields.get("made_at", last_call)):
                    assumed = stamp(datetime.fromisoformat(start) + self.resolves_after)
                    if not versions or versions[-1].fields.get("resolved_at", assumed) == assumed:
                        part.fields["resolved_at"] = assumed

    def _check_calls(self, calls: list[Part], question: Fields, outcome: Fields, resolved_at: str) -> None:
        can_grade_probability = _is_yes_or_no(outcome, question)
        for call in calls:
            if call.fields.get("made_at", "") > resolved_at:
                reason = f"is after the question's outcome, known at {_shown(resolved_at)}"
                call.reject(self.findings, "made_at", reason)
            elif "probability" in call.fields and not can_grade_probability:
                reason = f"is the chance of yes, but the outcome {quoted(outcome['outcome'])} is no yes or no"
                call.reject(self.findings, "probability", reason)

    def _check_outcome(self, part: Part, question: Fields, outcome: Fields, calls: list[Fields]) -> None:
        last = max(calls, key=lambda call: call.get("made_at", ""), default={})
        if last.get("made_at", "") > outcome.get("resolved_at", self.now):
            reason = (
                f"is before the stored call that {quoted(last['agent'])} made at {_shown(last['made_at'])}"
            )
            part.reject(self.findings, "resolved_at", reason)
        if not _is_yes_or_no(outcome, question) and any("probability" in call for call in calls):
            part.reject(self.findings, "outcome", "is no yes or no, which the stored probabilities need")

    def _check_options(
        self, part: Part, question: Fields, calls: list[Fields], outcome: Fields, outcome_part: Part | None
    ) -> None:
        said = [call["answer"] for call in calls if "answer" in call and _must_be_an_option(CALL, call)]
        said += [word for call in calls for word in call.get("probabilities", ())]
        if outcome_part is None and "outcome" in outcome and _must_be_an_option(OUTCOME, outcome):
            said.append(outcome["outcome"])
        options, is_market = question["options"], kind_of(question) == "market"
        if stray := next((word for word in said if not option_for(word, options, is_market)), None):
            part.reject(self.findings, "options", f"leaves out {quoted(stray)}, a stored answer or outcome")

    def _check_grades(self, grades: list[Part]) -> None:
        for grade in grades:
            resolved_at = grade.fields.get("resolved_at", self.now)
            if grade.fields.get("made_at", "") > resolved_at:
                grade.reject(self.findings, "made_at", f"is after its grade, known at {_shown(resolved_at)}")

    def warn(self, parts: Parts, question: Fields, outcome: Fields, calls: list[Fields]) -> None:
        """Note what is doubtful about records that are taken."""
        grades, outcomes = parts.get(GRADE, []), parts.get(OUTCOME, [])
        for what, results in (("Grades", grades), ("Outcomes", outcomes)):
            for part in results:
                # By the day, because a date alone stands for its end.
                if part.fields.get("resolved_at", "")[:10] > self.now[:10]:
                    notice = f"{what} dated in the future, which count only from then"
                    self.findings.count(notice, part.rows[0].number)
        if (first := next(iter(outcomes or parts.get(CALL, [])), None)) and is_stray(
            outcome.get("outcome", YES), question, calls
        ):
            notice = (
                f"Questions with only yes or no answers and the outcome {quoted(outcome['outcome'])}, "
                "which grades nobody (mend it, or list the question's options)"
            )
            self.findings.count(notice, first.rows[0].number)
        if first and "kind" in question:
            for notice in doubts_of_scale(question, outcome, calls):
                self.findings.count(notice, first.rows[0].number)
        if first and _is_unforeseen(outcome, question, calls):
            notice = "Questions whose outcome is none of the options that their probabilities name"
            self.findings.count(notice, first.rows[0].number)
        sides = {
            (as_choice(grade.rows[0].values["answer"]), grade.fields["correct"] > 0.5)
            for grade in grades
            if "answer" in grade.rows[0].values and grade.fields["correct"] != 0.5
        }
        if len(sides) > len(dict(sides)):
            is_market = is_pooled_by_direction(question, (side for side, _ in sides))
            notice = (
                "Questions that grade one answer both right and wrong"
                + " (--regrade settles from prices)" * is_market
            )
            self.findings.count(notice, grades[0].rows[0].number)


def is_pending(outcome: Fields, question: Fields) -> bool:
    word = outcome.get("outcome")
    return word is not None and no_result(word) == PENDING and word not in question.get("options", ())


def _is_unforeseen(outcome: Fields, question: Fields, calls: list[Fields]) -> bool:
    """Whether the calls give probabilities by option, and the outcome is none of those: perhaps a typo."""
    named = [*{word for call in calls for word in call.get("probabilities", ())}]
    if not named or "outcome" not in outcome or "options" in question or no_result(outcome["outcome"]):
        return False
    return as_choice(outcome["outcome"], True) not in {as_choice(word, True) for word in named}


def _must_be_an_option(record_type: RecordType, fields: Fields) -> bool:
    if record_type is OUTCOME:
        return not _suits_any_question(fields["outcome"])
    return record_type is CALL and fields.get("status", "answered") == "answered"


def _suits_any_question(outcome: str) -> bool:
    return bool(no_result(outcome)) or as_choice(outcome) in CHOSEN_ONLY


def _is_yes_or_no(outcome: Fields, question: Fields) -> bool:
    """Whether the outcome can grade a probability of yes. On a market question, yes means up."""
    word, is_market = outcome.get("outcome", "void"), kind_of(question) == "market"
    sides = (YES, NO, *DIRECTIONS) if is_market else (YES, NO)
    return as_choice(word, is_market) in sides or _suits_any_question(word)


def _shown(moment: str) -> str:
    return f"{moment[:10]} {moment[11:19]} UTC"
