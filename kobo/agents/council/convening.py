"""Holding a council from its question to its recorded decision. A rerun resumes where it stopped."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from kobo.agents.council.analysts import market_evidence
from kobo.agents.council.deliberation import Deliberation, require_options
from kobo.agents.council.frugal import ask_frugally
from kobo.agents.council.members import Brief, Member, MemberSpec, choose_members, topic_of
from kobo.agents.council.minutes import Minutes, read_minutes
from kobo.agents.council.number_pooling import pool_members
from kobo.agents.council.recording import record_council
from kobo.agents.council.vote_counting import count
from kobo.agents.evidence import find_evidence
from kobo.agents.messages import Evidence, Line
from kobo.agents.obstacles import Obstacle, blocked_by
from kobo.agents.verification.verifier import Verifier
from kobo.base.clock import stamp
from kobo.base.errors import KoboError
from kobo.importers.python_arguments import record
from kobo.ledger.checkpoints import Checkpoints
from kobo.ledger.leases import lease
from kobo.llm.gateway import Gateway, ModelFailed
from kobo.llm.replies import ReplyModel, brief, few
from kobo.recording.market_questions import MarketRecord, market_questions
from kobo.recording.question_aliases import id_for_council
from kobo.recording.stored_calls import context_of
from kobo.records.ledger_schema import DECISION, QUESTION
from kobo.records.question_kinds import kind_of
from kobo.records.typed_records import Fields
from kobo.results.credibility.scorer import checked_context
from kobo.serving.market_history import MarketHistory
from kobo.session import Session
from kobo.settings import CouncilSettings

_YES_OR_NO = re.compile(r"(?i)(should|shall|will|would|is|are|do|does|did|can|could|has|have)\b(?!.*\bor\b)")
_HOW_MANY = re.compile(r"(?i)how (many|much|long)\b")


class Synthesis(ReplyModel):
    """It has no field for an answer, so it cannot change one."""

    summary: str = brief(700)
    trade_offs: list[Line] = few(3)
    wrong_if: list[Line] = few(3)


def run_name(question: str) -> str:
    return f"council:{question}"


def convene(
    session: Session,
    text: str,
    options: Sequence[str] = (),
    symbol: str | None = None,
    horizon_days: int | None = None,
    members: Sequence[MemberSpec] = (),
    context: Mapping[str, object] | None = None,
    kind: str | None = None,
    question: str | None = None,
    frugal: bool = False,
    unit: str | None = None,
    tolerance: float | str | None = None,
) -> Minutes:
    """`kind` is "number", or else the kind of decision that chooses the members."""
    number = None
    if kind == "number" or unit is not None or tolerance is not None:
        number = {"kind": "number", "unit": unit, "tolerance": tolerance}
    posed = pose(session, text, options, symbol, horizon_days, context, question, number)
    return hold(session, posed, members, None if kind == "number" else kind, frugal)


def pose(
    session: Session,
    text: str,
    options: Sequence[str],
    symbol: str | None,
    horizon_days: int | None,
    context: Mapping[str, object] | None = None,
    question: str | None = None,
    number: Mapping[str, object] | None = None,
) -> str:
    """Record a question and return its id: its text, or the shared id of a market question.

    `number` holds the fields that make it a number question.
    """
    if number and (options or symbol):
        raise KoboError("A question that asks for a number has no options and no symbol.")
    if not text.strip():
        raise KoboError("The question is empty.")
    if (symbol is None) != (horizon_days is None) or (symbol and options):
        raise KoboError(
            "A market question needs both --symbol and --horizon-days, and its options are up and down."
        )
    if options:
        require_options(options := [each.strip() for each in options])
    symbol = symbol and symbol.strip().upper()
    name = " ".join((question or text).split())
    if symbol and not question:
        day = f"{session.now():%Y-%m-%d}"
        worded = " ".join(f"{text} ({symbol}, {horizon_days}d, {day})".split())
        with session.ledger.read() as reader:
            asked = MarketRecord(symbol, horizon_days, stamp(session.now()))
            (shared,) = market_questions(reader, [asked], session.settings.market.exchanges)
            name = id_for_council(reader, shared, text, worded)
    if symbol:
        MarketHistory(session.ledger, session.settings).require(symbol, session.now())
    with session.ledger.read() as reader:
        stored = next(iter(reader.current(QUESTION, [name])), None)
    if stored and options and stored.get("options", options) != options:
        raise KoboError(
            f"That question has the options {'|'.join(stored['options'])}. Give this one an id of "
            "its own with --id."
        )
    fields = {
        "symbol": symbol,
        "horizon_days": horizon_days,
        "options": list(options) or None,
        "context": checked_context(context) or None,
    }
    record(
        session.ledger,
        "questions",
        {"question": name, "text": None if stored and text == name else text, **fields, **(number or {})},
    )
    return name


def hold(
    session: Session,
    question: str,
    named: Sequence[MemberSpec] = (),
    kind: str | None = None,
    frugal: bool = False,
) -> Minutes:
    """Hold the council on a recorded question, or read back its minutes if it has been held."""
    with lease(session.ledger, run_name(question)):
        with session.ledger.read() as reader:
            if held := [each for each in read_minutes(reader, [question]) if each.status != "no_quorum"]:
                session.say("This council has been held already.")
                return held[0]
            if reader.resolved([question]) or reader.current(DECISION, [question]):
                raise KoboError(
                    f"{question!r} has a decision or an outcome already. Give this one an id of its "
                    "own with --id."
                )
            asked = next(iter(reader.current(QUESTION, [question])), {"question": question})
        gateway = session.gateway(run_name(question))
        minutes, rule_based = _deliberate(session, gateway, asked, named, kind, frugal)
        record_council(session.ledger, minutes, rule_based, sorted(gateway.checkpoints.cites))
    return minutes


def brief_for(
    session: Session,
    checkpoints: Checkpoints,
    asked: Fields,
    as_of: datetime,
    history: MarketHistory,
    reads_memory: bool,
) -> Brief:
    text, symbol = asked.get("text") or asked["question"], asked.get("symbol")
    market = history.at(symbol, as_of) if symbol else None
    options = (
        ("up", "down")
        if symbol
        else tuple(asked.get("options") or (("yes", "no") if _YES_OR_NO.match(text) else ()))
    )
    if is_number := kind_of(asked) == "number":
        options = ()
    if symbol:
        text += f" (Will {symbol} be up or down after {asked.get('horizon_days')} trading days?)"
    found = (
        checkpoints.once("evidence", list[Evidence], lambda: find_evidence(session, checkpoints, text, as_of))
        if reads_memory
        else []
    )
    evidence = (*found, *(market_evidence(market) if market else ()))
    context = context_of(asked)
    return Brief(
        asked["question"],
        text,
        options,
        as_of,
        context,
        evidence,
        market,
        asked.get("horizon_days"),
        is_number,
        asked.get("unit"),
    )


def _deliberate(
    session: Session,
    gateway: Gateway,
    asked: Fields,
    named: Sequence[MemberSpec],
    kind: str | None,
    frugal: bool,
) -> tuple[Minutes, set[str]]:
    question, checkpoints, rules, started = (
        asked["question"],
        gateway.checkpoints,
        session.settings.council,
        time.monotonic(),
    )
    history = MarketHistory(session.ledger, session.settings)
    members = _seat_members(session, gateway, asked, named, kind, history)
    session.say(f"Gathering evidence for {', '.join(member.name for member in members)}...")
    # A rerun reads the market afresh until a model has been paid to read it.
    reads_memory = not all(member.is_rule_based for member in members)
    is_paid_for = gateway.has_model and reads_memory
    as_of = checkpoints.once("as_of", datetime, session.now) if is_paid_for else session.now()
    council_brief = brief_for(session, checkpoints, asked, as_of, history, reads_memory)
    talk = Deliberation(Verifier(session, gateway, as_of), members, council_brief)
    if not council_brief.options and not council_brief.is_number:
        session.say("Collecting options...")
        if _HOW_MANY.match(council_brief.text):
            session.say("For an estimate with a range, in place of options, pass --kind number.")
        options = checkpoints.once("options", list[str], talk.propose_options)
        talk = replace(talk, brief=replace(council_brief, options=tuple(options)))

    session.say("Members are forming their positions...")
    positions, why_stopped = ask_frugally(session, talk) if frugal else (talk.positions(), "")
    not_asked = [member.name for member in members if member.name not in {each.member for each in positions}]
    evidence = [
        *talk.brief.evidence,
        *(each for position in positions if position.output for each in position.output.more_evidence),
    ]
    minutes = Minutes(
        question=question,
        text=talk.brief.text,
        status="no_quorum",
        reason="Too few members answered.",
        held_at=session.now(),
        options=list(talk.brief.options),
        unit=talk.brief.unit,
        is_provisional=bool(session.scores.published) and session.scores.is_provisional,
        positions=positions,
        evidence=evidence,
        not_asked=not_asked,
        why_stopped=why_stopped,
    )
    minutes.flags = [
        f"[{each.label}] {each.doc_id} tries to give instructions. It was treated as data."
        for each in evidence
        if each.is_suspect
    ]
    minutes.questions = list(
        dict.fromkeys(
            each for position in positions if position.output for each in position.output.open_questions
        )
    )
    latest = {each.member: each.output for each in positions if each.status == "answered" and each.output}
    has_quorum = len(latest) >= quorum_of(len(members), rules)
    # Estimates get no cross-review: a pool gains most from views that were formed apart.
    if has_quorum and council_brief.is_number:
        session.say("Pooling the estimates...")
        pool_members(session, talk.brief, minutes)
    # A council stops early only where those asked agree, so there is nothing to review or to reconcile.
    elif not_asked or has_quorum:
        for number in range(1, 1 + (0 if not_asked else rules.rounds)):
            session.say("Cross-reviewing...")
            minutes.positions += (reviews := talk.reviews(number, latest, evidence))
            latest |= {each.member: each.output for each in reviews if each.output}
        session.say("Counting the votes and surfacing conflicts...")
        count(session, talk.brief, minutes)
        session.say("Writing the synthesis...")
        _explain(gateway, minutes, may_use_model=not not_asked and any(member.persona for member in members))
    minutes.model_calls, minutes.cost_usd, minutes.seconds = (
        len(gateway.calls),
        gateway.cost_usd,
        time.monotonic() - started,
    )
    return minutes, {member.name for member in members if member.is_rule_based}


def quorum_of(members: int, rules: CouncilSettings) -> int:
    """How many of a council's members must answer for it to decide."""
    return max(math.ceil(rules.quorum * members - 1e-9), min(members, 2))


def require_members(session: Session, text: str, symbol: str | None) -> None:
    """Refuse a question whose council would have no members, or whose members lack their model or prices."""
    asked = {"question": text} | ({"symbol": symbol.strip().upper()} if symbol else {})
    history = MarketHistory(session.ledger, session.settings)
    _seat_members(session, session.gateway("check"), asked, (), None, history)


def _seat_members(
    session: Session,
    gateway: Gateway,
    asked: Fields,
    named: Sequence[MemberSpec],
    kind: str | None,
    history: MarketHistory,
) -> list[Member]:
    """Choose the members, and check before anything is spent that they have their model or prices."""
    question, symbol = asked["question"], asked.get("symbol")
    kind = (
        "market" if symbol else kind or topic_of(f"{asked.get('text', question)} {asked.get('domain', '')}")
    )
    if kind == "market" and not symbol:
        raise KoboError("A market council needs --symbol and --horizon-days.")
    # Read first, so that a failure to read is not blamed on the members or the prices.
    _ = session.scores, symbol and history.at(symbol, session.now())
    with blocked_by(Obstacle.NO_MEMBERS):
        if not (members := choose_members(session, question, kind, named, gateway.has_model)):
            raise KoboError(
                f"No persona decides {kind} questions. Name members in kobo.toml, as council.members.{kind}."
            )
    if any(member.persona for member in members):
        with blocked_by(Obstacle.NO_MODEL):
            gateway.require_model()
    if symbol and any(member.is_rule_based for member in members):
        # A council that resumes reads the market as it was when it began.
        has_begun = gateway.checkpoints.has("as_of")
        with blocked_by(Obstacle.NO_PRICES):
            history.require(symbol, None if has_begun else session.now())
    return members


def _explain(gateway: Gateway, minutes: Minutes, may_use_model: bool) -> None:
    """Write the summary from the members' own words, and then have a model improve it if there is one.

    The dissent always stays in the members' words, so that a model cannot drop it.
    """
    leading = minutes.answer or next(iter(minutes.totals))
    last = {(each.member, each.output.answer): each.output for each in minutes.positions if each.output}
    points = {}
    for seat in minutes.seats:
        output = last[seat.member, seat.backs]
        said = [output.reasoning, *(f"{claim.text} [{claim.evidence}]" for claim in output.verified)]
        points[seat.member] = [point for point in said if point]
    grounds = {member: " ".join(own) for member, own in points.items()}
    backers, others = (
        [seat for seat in minutes.seats if (seat.backs == leading) == is_for] for is_for in (True, False)
    )
    # Members often cite the same evidence, which the summary gives once.
    shared = dict.fromkeys(point for seat in backers for point in points[seat.member])
    minutes.summary = " ".join([f"{len(backers)} of {len(minutes.seats)} members back {leading!r}.", *shared])
    minutes.dissent = [f"{seat.member} backs {seat.backs}. {grounds[seat.member]}".strip() for seat in others]
    minutes.trade_offs = [
        f"Choosing {leading!r} forgoes {option!r}, which had {minutes.totals[option]:.3f} of the vote."
        for option in dict.fromkeys(seat.backs for seat in others)
    ]
    assumed = [each for seat in backers for each in last[seat.member, seat.backs].assumptions]
    minutes.wrong_if = [f"This assumption fails: {each}" for each in dict.fromkeys(assumed)][:3] or [
        f"The outcome is not {leading!r}."
    ]
    if may_use_model:
        system = (
            "The votes are counted. Explain why `leading` leads, what choosing it gives up, and what "
            "would prove it wrong. Add no fact."
        )
        given = {
            "question": minutes.text,
            "leading": leading,
            "for": [grounds[seat.member] for seat in backers],
            "against": minutes.dissent,
        }
        with suppress(ModelFailed):
            written = gateway.ask("synthesis", system, given, Synthesis, "t1").value
            minutes.summary = written.summary or minutes.summary
            minutes.trade_offs, minutes.wrong_if = (
                written.trade_offs or minutes.trade_offs,
                written.wrong_if or minutes.wrong_if,
            )
