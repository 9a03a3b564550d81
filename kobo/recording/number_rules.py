"""The rules that make a question a number question, and that keep its calls and its outcome numbers."""

from collections.abc import Callable, Sequence

from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Part, Parts
from kobo.records.answer_matching import no_result
from kobo.records.ledger_schema import CALL, OUTCOME, QUESTION
from kobo.records.refusals import BadValue, quoted
from kobo.records.typed_records import NUMBER_FORECASTS, Fields
from kobo.records.written_numbers import number_in, plainly, read_amount

_NO_NUMBER = "but the question asks for a number"


def declare_number(name: str, parts: Parts, stored_question: Fields) -> None:
    """Declare the question a number if a call estimates it, or if it has a tolerance and no call yet."""
    calls, asked = parts.get(CALL, []), parts.get(QUESTION, [])
    question = stored_question | (asked[0].fields if asked else {})
    estimates = [call for call in calls if is_estimate(call.fields)]
    has_tolerance = "tolerance" in question and question.keys().isdisjoint(("kind", "options", "symbol"))
    if asked and (estimates or (has_tolerance and not calls)):
        asked[0].fields.setdefault("kind", "number")
    elif estimates:
        parts[QUESTION] = [Part({"question": name, "kind": "number"}, estimates[0].rows)]


def is_estimate(call: Fields) -> bool:
    return not call.keys().isdisjoint(NUMBER_FORECASTS)


def spell_as_numbers(parts: Parts, question: Fields, decimal: Callable[[], str], findings: Findings) -> None:
    """On a number question, make an estimate of each answer and give the outcome its one spelling.

    `decimal` gives the decimal mark of the file's answers and outcomes.
    """
    for record_type, field in ((CALL, "answer"), (OUTCOME, "outcome")):
        for part in parts.get(record_type, ()):
            text, is_call = part.fields.get(field), record_type is CALL
            if text is None or (_takes_no_number(part.fields) if is_call else no_result(text)):
                continue
            try:
                number = read_amount(_without_unit(text, question.get("unit", "")), decimal()).fraction
            except BadValue as error:
                part.reject(findings, field, f"{error}, {_NO_NUMBER}")
                continue
            del part.fields[field]
            part.fields["estimate" if is_call else "outcome"] = number if is_call else plainly(number)


def check_number_question(
    parts: Parts, question: Fields, outcome: Fields, stored_calls: Sequence[Fields], findings: Findings
) -> None:
    """Reject what cannot be on a number question, and estimates on any other."""
    calls = parts.get(CALL, [])
    estimates = [call for call in calls if is_estimate(call.fields)]
    if obstacle := _why_no_number(question, outcome, stored_calls, is_outcome_new=bool(parts.get(OUTCOME))):
        for part in estimates or parts.get(QUESTION, []):
            fields = (*NUMBER_FORECASTS, "options", "symbol", "kind")
            part.reject(
                findings, next((each for each in fields if each in part.fields), "question"), obstacle
            )
    for call in calls:
        for field in ("probability", "probabilities"):
            if field in call.fields:
                call.reject(findings, field, f"is for a choice, {_NO_NUMBER}. Give an estimate")


def _why_no_number(
    question: Fields, outcome: Fields, stored_calls: Sequence[Fields], is_outcome_new: bool
) -> str | None:
    lead = "cannot be so: a number question"
    if question.get("kind") != "number":
        return f"is a number, but the question's kind is {question.get('kind')}"
    if "options" in question:
        return f"{lead} has no options, and this one has {quoted('|'.join(question['options']))}"
    if "symbol" in question:
        return f"{lead} has no symbol, since prices do not settle it. Give the ticker as context"
    said = outcome.get("outcome")
    if said and not is_outcome_new and not no_result(said) and number_in(said) is None:
        return f"{lead} has a number as its outcome, and {quoted(said)} is stored"
    for call in stored_calls:
        is_word = "answer" in call and not _takes_no_number(call) and number_in(call["answer"]) is None
        if is_word or "probability" in call or "probabilities" in call:
            return f"{lead} has only numbers as calls, and the stored one by {quoted(call['agent'])} is none"
    return None


def _takes_no_number(call: Fields) -> bool:
    """Whether the call's answer is beside the point, since it has an estimate or gave none."""
    return is_estimate(call) or call.get("status", "answered") != "answered"


def _without_unit(text: str, unit: str) -> str:
    """A percent sign stays, since it divides by 100 in an estimate too."""
    has_unit = unit not in ("", "%") and text.casefold().endswith(unit.casefold())
    return text[: -len(unit)].rstrip() if has_unit else text
