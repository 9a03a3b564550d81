"""Finding the passages of memory that an agent may cite."""

from collections.abc import Iterable
from datetime import datetime

from kobo.agents.messages import Evidence
from kobo.agents.verification.claim_checks import tries_to_instruct
from kobo.ledger.checkpoints import Checkpoints
from kobo.memory.evidence import pack_evidence
from kobo.session import Session


def find_evidence(
    session: Session,
    checkpoints: Checkpoints,
    query: str,
    moment: datetime,
    k: int = 8,
    prefix: str = "E",
    like: str | None = None,
    known: Iterable[Evidence] = (),
    without: str = "",
) -> list[Evidence]:
    """Return labelled passages that were known at `moment`, or none if memory does not cover the query.

    The `known` passages and the document `without` are left out. The run's checkpoints cite the rest, so that
    forgetting a document erases the work that drew on it.
    """
    hits = session.memory.search(query, k, moment, like=like)
    pack = pack_evidence(hits, session.settings.memory.budget_tokens, moment)
    seen = {each.text for each in known}
    found = [
        Evidence(
            label=prefix + each.label[1:],
            doc_id=each.hit.doc_id,
            citation=each.hit.citation,
            text=each.hit.text,
            is_suspect=tries_to_instruct(each.hit.text),
        )
        for each in pack.passages
        if pack.is_enough and each.hit.text not in seen and each.hit.doc_id != without
    ]
    checkpoints.cite(each.doc_id for each in found)
    return found
