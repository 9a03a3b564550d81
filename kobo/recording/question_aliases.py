"""The id under which to store a record about a market question that may be stored under another."""

from collections.abc import Iterable

from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import CALL, DECISION, QUESTION, RecordType
from kobo.records.question_ids import aliases_of


class StoredIds:
    def __init__(self, reader: Reader, questions: Iterable[str]) -> None:
        aliases = {name: found for name in questions if len(found := aliases_of(name)) > 1}
        others = {alias for name, found in aliases.items() for alias in found if alias != name}
        stored = {name for (name,) in reader.versions(QUESTION, others)} if others else set()
        aliases = {
            name: found for name, found in aliases.items() if not stored.isdisjoint(set(found) - {name})
        }
        stored |= {name for (name,) in reader.versions(QUESTION, aliases)} if aliases else set()
        # The id that was asked for comes first, if it is stored.
        self._stored = {
            name: [alias for alias in dict.fromkeys([name, *found]) if alias in stored]
            for name, found in aliases.items()
        }
        several = {alias for found in self._stored.values() if len(found) > 1 for alias in found}
        self._holders = {
            (record_type, key[0], key[1] if record_type is CALL else None)
            for record_type in (CALL, DECISION)
            for key in (reader.versions(record_type, several) if several else ())
        }

    def __bool__(self) -> bool:
        return bool(self._stored)

    def of(self, question: str, record_type: RecordType = QUESTION, agent: str | None = None) -> str:
        """The stored id to use. Of several, it is the one that has this agent's calls or the decision."""
        stored = self._stored.get(question, [question])
        return next((name for name in stored if (record_type, name, agent) in self._holders), stored[0])


def stored_id(
    reader: Reader, question: str, record_type: RecordType = QUESTION, agent: str | None = None
) -> str:
    return StoredIds(reader, [question]).of(question, record_type, agent)


def id_for_council(reader: Reader, shared: str, text: str, own: str) -> str:
    """Choose between the market question's `shared` id and the council's `own` id.

    A question has one council and one decision, so another council on that symbol and day needs its own id.
    """
    if reader.versions(QUESTION, [own]):
        return own
    name = stored_id(reader, shared)
    asked = next(iter(reader.current(QUESTION, [name])), {})
    if "text" in asked:
        return name if asked["text"].split() == text.split() else own
    return own if reader.current(DECISION, aliases_of(name)) or reader.resolved(aliases_of(name)) else name
