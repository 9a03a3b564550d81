"""What an agent's record adds to its next prompt: lessons, reviewers' preferences and its best variant."""

from datetime import datetime

from kobo.base.clock import stamp
from kobo.ledger.checkpoints import Checkpoints
from kobo.memory.items import document_items
from kobo.records.ledger_schema import DOCUMENT
from kobo.session import Session

_LESSONS = 5


def variant_ratings(session: Session, agent: str) -> dict[str, tuple[float, int]]:
    """Return the Elo rating and the number of games of each of an agent's variants."""
    if session.published is None or "elo_ratings" not in session.published.snapshot.files:
        return {}
    table = session.published.snapshot.table("elo_ratings", agent=agent)
    return {row.variant: (row.rating, row.n) for row in table.itertuples()}


def guidance_for(
    session: Session, checkpoints: Checkpoints, agent: str, moment: datetime | None = None
) -> dict[str, list[str]]:
    """Return the lessons and preferences known at `moment`, keyed by their names in a prompt."""
    known_at = moment or session.now()
    found = {
        "lessons_from_your_past_work": checkpoints.once(
            f"lessons:{agent}", list[str], lambda: _lessons(session, checkpoints, agent, known_at)
        ),
        "team_preferences": checkpoints.once(
            f"preferences:{agent}", list[str], lambda: _preferences(session, agent, known_at)
        ),
    }
    return {name: texts for name, texts in found.items() if texts}


def _lessons(session: Session, checkpoints: Checkpoints, agent: str, moment: datetime) -> list[str]:
    with session.ledger.read() as reader:
        names = reader.subjects_with(DOCUMENT, "layer", "lesson")
        known = [each for each in document_items(reader, names) if each.known_from <= stamp(moment)]
        owners = {each["document"]: each.get("agent") for each in reader.current(DOCUMENT, names)}
    own = [each for each in known if owners[each.doc_id] == agent and not each.known_until]
    newest = sorted(own, key=lambda each: each.id)[-_LESSONS:]
    checkpoints.cite(each.doc_id for each in newest)
    return [each.text for each in newest]


def _preferences(session: Session, agent: str, moment: datetime) -> list[str]:
    if session.published is None or "team_preferences" not in session.published.snapshot.files:
        return []
    table = session.published.snapshot.table("team_preferences")
    return table["advice"][table["agent"].isin(("", agent)) & (table["computed_at"] <= moment)].tolist()
