"""Writing a council's calls, decision and minutes to the ledger, all together or not at all."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from kobo.agents.council.minutes import Minutes, Position, read_minutes
from kobo.agents.council.number_pooling import quantiles_of
from kobo.base.errors import KoboError
from kobo.importers.documents.importing import append_documents
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Writer
from kobo.recording.check_and_store import record
from kobo.records.ledger_schema import COUNCIL, DECISION
from kobo.records.personal_data import redacted
from kobo.records.refusals import Refusal
from kobo.records.typed_records import Call, Decision, Question


def call_of(question: str, position: Position, made_at: datetime, origin: str, is_rule_based: bool) -> Call:
    output = position.output if position.status == "answered" else None
    return Call(
        question=question,
        agent=position.member,
        variant=position.variant or None,
        made_at=made_at,
        status=position.status,
        origin=origin,
        answer=output.answer if output and output.estimate is None else None,
        estimate=output.estimate if output else None,
        quantiles=quantiles_of(output) if output else None,
        confidence=output.confidence if output else None,
        is_rule_based=is_rule_based or None,
    )


def record_council(ledger: Ledger, minutes: Minutes, rule_based: Collection[str], cites: list[str]) -> None:
    """Record each member's first position as a call, and the minutes. A second council changes nothing."""
    question = minutes.question
    with ledger.write("council") as writer:
        if any(each.status != "no_quorum" for each in read_minutes(writer, [question])):
            return
        if writer.resolved([question]) or writer.current(DECISION, [question]):
            raise KoboError(
                f"{question!r} was decided or resolved while its council sat, so nothing is recorded."
            )
        if minutes.status != "no_quorum":
            # A question stays open-ended if somebody has already given an answer outside these options.
            with suppress(Refusal):
                record(writer, [Question(question=question, options=minutes.options or None)])
            first = [each for each in minutes.positions if not each.round]
            record(
                writer,
                [call_of(question, each, writer.now, "live", each.member in rule_based) for each in first],
            )
        save_minutes(writer, minutes, cites)


def save_minutes(writer: Writer, minutes: Minutes, cites: list[str], is_new_decision: bool = True) -> None:
    """Store the minutes and any decision, and add the reasons for it to memory."""
    question = minutes.question
    needs_review = minutes.status != "no_quorum" and not minutes.reviewed_by and not minutes.is_answered
    writer.append(
        COUNCIL,
        [
            {
                "question": question,
                "status": minutes.status,
                "needs_review": needs_review,
                "minutes": minutes.model_dump(mode="json"),
                "cites": cites,
            }
        ],
    )
    if minutes.status == "decided" and is_new_decision:
        assert minutes.answer is not None
        decision = Decision(
            question=question,
            action=minutes.answer,
            decided_at=writer.now,
            decided_by=minutes.decided_by,
            weights=minutes.weights,
        )
        record(writer, [decision])
    # The reasons quote documents, so they go in a record that is erased with those.
    if minutes.status == "decided" and minutes.model_calls:
        text = redacted(
            "\n\n".join(
                [
                    f"Decision, by {minutes.decided_by}: {minutes.answer}. {minutes.review_note}",
                    minutes.summary,
                    *minutes.dissent,
                ]
            )
        )
        about = {
            "document": f"council:{question}",
            "layer": "decision",
            "title": redacted(minutes.text),
            "author": "council",
        }
        append_documents(
            writer, [about | {"text": text, "cites": cites, "caused_by": [f"decision:{question}"]}]
        )
