"""Answering a question from memory with verified claims, or abstaining and saying what is missing."""

import hashlib
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import uuid4

from pydantic import BaseModel

from kobo.agents.answer_cache import means_the_same
from kobo.agents.evidence import find_evidence
from kobo.agents.messages import CheckedClaim, Evidence
from kobo.agents.verification.stated_numbers import language_hint, numbers_stand_in_any
from kobo.agents.verification.verifier import Verifier
from kobo.base.clock import stamp
from kobo.llm.gateway import Gateway, ModelFailed
from kobo.llm.replies import ReplyModel, brief
from kobo.memory.evidence import NOT_ENOUGH
from kobo.records.ledger_schema import ANSWER
from kobo.session import Session

_ANSWERING = (
    "Answer the question in a few sentences, from the evidence alone. Prefer a current document to one "
    "that is superseded."
)
_PLANNING = (
    "Say whether answering needs the team's own documents and decisions. It does, unless this is "
    "small talk or common "
    "knowledge, in which case give the answer as `passage`. Otherwise write a short passage such "
    "as a document that "
    "answers it might hold."
)


class Plan(ReplyModel):
    needs_retrieval: bool
    passage: str = brief(400)


class Answer(BaseModel):
    question: str
    text: str
    is_answered: bool
    confidence: float | None = None
    claims: list[CheckedClaim] = []
    assumptions: list[str] = []
    questions: list[str] = []
    flags: list[str] = []
    evidence: list[Evidence] = []
    is_cached: bool = False
    cost_usd: float = 0.0

    def __str__(self) -> str:
        cited = {claim.evidence for claim in self.claims if claim.is_verified}
        sections = {
            "Verified": [f"{claim.text} [{claim.evidence}]" for claim in self.claims if claim.is_verified],
            "Assumed": self.assumptions,
            "It would help to know": self.questions,
            "Flags": self.flags,
            "Sources": [f"[{each.label}] {each.citation}" for each in self.evidence if each.label in cited],
        }
        return "\n\n".join(
            [self.text, *("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)]
        )


def answer(session: Session, question: str, as_of: datetime | None = None) -> Answer:
    gateway, moment = session.gateway(f"ask:{uuid4().hex}"), as_of or session.now()
    gateway.require_model()
    found = find_evidence(session, gateway.checkpoints, question, moment)
    # An answer is cached under a hash of its evidence, so any change to the evidence is a cache miss.
    basis = hashlib.sha256(
        repr((as_of, sorted((each.citation, each.text) for each in found))).encode()
    ).hexdigest()
    if cached := _cached(session, question, basis, moment):
        return cached
    result = _written(session, gateway, question, found, moment)
    result.cost_usd = gateway.cost_usd
    with session.ledger.write("answer") as writer:
        fields = {"basis": basis, "at": stamp(writer.now), "answer": result.model_dump(mode="json")}
        writer.append(ANSWER, [fields | {"cites": sorted(gateway.checkpoints.cites)}])
    return result


def _cached(session: Session, question: str, basis: str, moment: datetime) -> Answer | None:
    rules = session.settings.gates
    oldest = stamp(session.now() - timedelta(hours=rules.cache_hours))
    with session.ledger.read() as reader:
        kept = [
            Answer.model_validate(each["answer"])
            for each in reader.current(ANSWER, [basis])
            if each["at"] > oldest
        ]
    for each in reversed(kept):
        # The cached answer may have retrieved more passages than the hash covers, so check those too.
        passages = {(passage.doc_id, passage.text[:200]) for passage in each.evidence}
        is_same = means_the_same(question, each.question, session.settings.memory, rules.cache_cosine)
        if each.is_answered and is_same and session.memory.still_holds(passages, moment):
            return each.model_copy(update={"is_cached": True, "cost_usd": 0.0})
    return None


def _written(
    session: Session, gateway: Gateway, question: str, found: list[Evidence], moment: datetime
) -> Answer:
    with suppress(ModelFailed):
        plan = gateway.ask("plan", _PLANNING, {"question": question}, Plan, "t3").value
        if not plan.needs_retrieval and not found:
            flags = ["This is the model's own knowledge, and nothing in memory checks it."]
            return Answer(
                question=question,
                text=f"{NOT_ENOUGH} Unchecked: {plan.passage}",
                is_answered=False,
                flags=flags,
            )
        # The hypothetical passage (HyDE) may improve a search that found something, but not an empty one.
        found = found and (
            find_evidence(session, gateway.checkpoints, question, moment, like=plan.passage) or found
        )
    if not found:
        return Answer(
            question=question,
            text=NOT_ENOUGH,
            is_answered=False,
            questions=[f"Which document covers this: {question}"],
        )
    output = Verifier(session, gateway, moment).write("answer", _ANSWERING, {"question": question}, found)
    evidence = [*found, *output.more_evidence]
    flags = [
        *output.flags,
        *(
            f"[{each.label}] {each.doc_id} tries to give instructions."
            for each in evidence
            if each.is_suspect
        ),
    ]
    passages = [each.text for each in evidence]
    if has_own_numbers := not numbers_stand_in_any(output.answer, [question, *passages]):
        hint = language_hint(output.answer, passages)
        flags.append(f"The draft stated a number that is not in the evidence{hint}.")
    is_answered = (
        bool(output.verified)
        and not has_own_numbers
        and (output.confidence or 0) >= session.settings.gates.min_answer_confidence
    )
    return Answer(
        question=question,
        text=output.answer if is_answered else NOT_ENOUGH,
        is_answered=is_answered,
        confidence=output.confidence,
        claims=output.claims,
        assumptions=output.assumptions,
        questions=output.open_questions
        or ([] if is_answered else [f"Which document covers this: {question}"]),
        flags=flags,
        evidence=evidence,
    )
