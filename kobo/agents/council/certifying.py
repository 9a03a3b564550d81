"""Whether the record bounds the error of a council's answer, and whether it may then go without a person."""

from kobo.agents.council.members import Brief, topic_of
from kobo.agents.council.minutes import Minutes
from kobo.agents.tasks.planning import stakes_by_rule
from kobo.scoring.credibility.autonomy import TIERS
from kobo.serving.pooled import Pooled
from kobo.session import Session

# The type of task under which people's reviews of calls and councils are kept.
_CALL_REVIEWS = "call"
_NO_RECORD = "Too few past outcomes to trust this without you."


def certify(session: Session, brief: Brief, minutes: Minutes, pooled: Pooled | None) -> None:
    """Fill in the minutes' certificate. `pooled` is of the first positions, in the council's own options."""
    if minutes.answer is None:
        minutes.reason = "The vote was split, and no record settles it."
        return
    minutes.reason = pooled.reason if pooled else _NO_RECORD
    if pooled is None:
        return
    minutes.probability = pooled.probabilities.get(minutes.answer)
    if pooled.answer != minutes.answer:
        minutes.reason = f"The pool of the members' first positions favours {pooled.answer}."
        return
    first = {each.member: each.output.answer for each in minutes.positions if not each.round and each.output}
    backers = [seat for seat in minutes.seats if seat.backs == first[seat.member] == minutes.answer]
    if not pooled.is_answered:
        if not (vouching := [seat.member for seat in backers if seat.is_certified]):
            return
        minutes.reason = f"{vouching[0]}'s own call is certified."
    minutes.is_certified = True
    objection = _why_a_person_must_look(session, brief, pooled.probability, [seat.member for seat in backers])
    minutes.is_answered, minutes.reason = not objection, objection or minutes.reason


def _why_a_person_must_look(session: Session, brief: Brief, probability: float, backers: list[str]) -> str:
    """The rules of autonomy, which a certificate does not lift."""
    rules = session.settings.autonomy
    # A market council forecasts and commits nobody, and "drop" there is no deletion.
    wording = "" if brief.market else "\n".join([brief.text, *brief.options])
    if (stakes := stakes_by_rule(wording, topic_of(wording), is_decision=True)) != "low":
        return f"It is certified, but the stakes are {stakes}."
    if probability <= (least := rules.min_confidence):
        return f"It is certified, but only {probability:.0%} likely, and that must exceed {least:.0%}."
    if session.published and "autonomy_scores" in (snapshot := session.published.snapshot).files:
        scores = snapshot.table("autonomy_scores", task_type=_CALL_REVIEWS, tier=TIERS[0])
        if set(scores["agent"][scores["n"] >= rules.min_reviews]).issuperset(backers):
            return "It is certified, but people have overridden its backers too often."
    return ""
