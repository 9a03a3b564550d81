"""The rules that make a question a number question, and that keep its calls and its outcome numbers."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median

from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Part, Parts
from kobo.records.answer_matching import no_result
from kobo.records.ledger_schema import CALL, OUTCOME, QUESTION
from kobo.records.refusals import BadValue, quoted
from kobo.records.typed_records import NUMBER_FORECASTS, Fields
from kobo.records.written_numbers import decimal_mark, number_in, plainly, read_amount

_NO_NUMBER = "but the question asks for a number"
# A percentage beside a fraction is about a hundred times off.
_OUT_OF_SCALE = 70
_TINY_SHARE = 0.005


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


def check_against_stored(
    parts: Parts, stored_question: Fields, outcome: Fields, decimal: Callable[[], str], findings: Findings
) -> None:
    """Reject estimates that may not be on the scale of what is stored about their question."""
    estimates = [call for call in parts.get(CALL, []) if is_estimate(call.fields)]
    unit = stored_question.get("unit", "")
    for part in parts.get(QUESTION, []) if estimates and unit else ():
        if "unit" in part.fields and part.fields["unit"].casefold() != unit.casefold():
            part.reject(findings, "unit", f"is not the question's, {quoted(unit)}. Give the estimate in that")
    said = "" if parts.get(OUTCOME) or "kind" in stored_question else outcome.get("outcome", "")
    # It was stored as text, before anything showed that it is a number.
    if estimates and decimal_mark(said) == "either" and ("," in said or decimal() == "comma"):
        reason = (
            f"is on a question whose stored outcome, {quoted(said)}, could have a decimal or a thousands "
            "mark. Import the outcomes again as `kobo import questions FILE --set kind=number`"
        )
        for call in estimates:
            call.reject(findings, "estimate" if "estimate" in call.fields else "quantiles", reason)


def doubts_of_scale(question: Fields, outcome: Fields, calls: Sequence[Fields]) -> Iterator[str]:
    """Notices about a number question whose figures seem not to be on one scale."""
    sizes = [
        abs(call["estimate"] if "estimate" in call else median(call["quantiles"].values()))
        for call in calls
        if is_estimate(call)
    ]
    if not sizes or not min(sizes):
        return
    truth = abs(number_in(outcome.get("outcome", "")) or 0)
    if truth and all(max(size / truth, truth / size) > _OUT_OF_SCALE for size in sizes):
        yield "Questions whose estimates are out of scale with the outcome (check units; 5% is 0.05)"
    tolerance = question.get("tolerance", "%")
    if not tolerance.endswith("%") and 0 < float(tolerance) < min(1, _TINY_SHARE * min(sizes)):
        yield "Questions with a tiny tolerance, read as a distance (write a share as the text 5%)"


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
