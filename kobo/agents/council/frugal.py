"""A frugal council: members are asked in the router's order, until enough of them agree."""

from collections.abc import Sequence

from kobo.agents.council.deliberation import Deliberation
from kobo.agents.council.members import Brief
from kobo.agents.council.minutes import Position
from kobo.serving.live_calls import LiveCall, LiveQuestion
from kobo.serving.live_routing import EVERYONE_ESTIMATES, Routes, too_few_to_route
from kobo.session import Session

# One member alone could not show that a question is contested.
_FEWEST_TO_AGREE = 2


def ask_frugally(session: Session, talk: Deliberation) -> tuple[list[Position], str]:
    """The positions of those who were asked, and a sentence on why it stopped there."""
    if talk.brief.is_number:
        return talk.positions(), EVERYONE_ESTIMATES
    if session.scores.published is None:
        return talk.positions(), too_few_to_route(0, session.settings.routing.warm_up_questions)
    routes, members = session.scores.published.once(Routes), {member.name: member for member in talk.members}
    positions: list[Position] = []
    while True:
        route = routes.route(as_live_question(talk.brief, positions), list(members), talk.brief.as_of)
        left = [name for name in route.order if name not in {each.member for each in positions}]
        answers = [each.output.answer for each in positions if each.status == "answered" and each.output]
        ask, reason = max(route.ask, left[: max(_FEWEST_TO_AGREE - len(answers), 0)], key=len), route.reason
        if len(set(answers)) > 1:
            ask, reason = left, "The first members disagreed, so everyone was asked."
        elif ask and ask == left and (positions or ask != route.ask):
            reason = "Too few had agreed to stop before everyone was asked."
        positions += talk.positions([members[name] for name in ask])
        if not ask or ask == left:
            return positions, reason


def as_live_question(brief: Brief, positions: Sequence[Position]) -> LiveQuestion:
    """The question with its members' first positions as its calls, as they will be recorded."""
    calls = [
        LiveCall(
            each.member,
            each.status,
            *((each.output.answer, each.output.confidence) if each.output else (None, None)),
        )
        for each in positions
        if not each.round
    ]
    return LiveQuestion(brief.question, calls, brief.options, None, brief.context)
