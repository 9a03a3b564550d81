"""A forgotten person's pseudonym, put in place of their name: by an erasure, and by every later import."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import FORGOTTEN
from kobo.records.person_names import Match, Name, unescaped
from kobo.records.typed_records import Fields

# These hold KOBO's own words, which a name must not be mistaken for.
_OWN_WORDS = ("status", "origin", "verdict", "layer", "format", "event", "personal", "series")
_NAME_FIELDS = ("agent", "member", "reviewer", "author", "decided_by", "settled_by", "weights")
# Every document from one home folder has its owner's name here.
_FOLDER_FIELD = "path"
_DIGITS = 6


@dataclass
class Pseudonym:
    name: Name
    # The hashes of texts whose doubtful matches the user said were the person.
    also: set[str] = field(default_factory=set)
    _renamed: dict[tuple[str, str], str] = field(default_factory=dict)

    def as_record(self) -> Fields:
        return {"person": self.name.salt, "name": asdict(self.name), "also": sorted(self.also)}

    def of(self, spelling: str) -> str:
        """The pseudonym for one spelling. Each has its own, so that two agents or questions never merge."""
        return f"person-{self.name.hashed(spelling)[:_DIGITS]}"

    def matches(self, text: str, field: str = "") -> tuple[str, list[Match]]:
        """The text, without its escapes if they hid the name, and the matches in it."""
        if field in _OWN_WORDS:
            return text, []
        is_a_name = field in _NAME_FIELDS
        shown, found = text, list(self.name.matches(text, is_a_name=is_a_name))
        if (plain := unescaped(text)) != text and len(more := list(self.name.matches(plain))) > len(found):
            shown, found = plain, more
        if found and self.name.hashed(text) in self.also:
            return shown, [match._replace(doubt=None) for match in found]
        if field == _FOLDER_FIELD:
            return shown, [match._replace(doubt="it is in a file's path") for match in found]
        return shown, found

    def renamed(self, value: Any, field: str = "") -> Any:
        if isinstance(value, dict):
            return {
                name if not field else self.renamed(name, field): self.renamed(each, _inner(field, name))
                for name, each in value.items()
            }
        if isinstance(value, list):
            return [self.renamed(each, field) for each in value]
        if not isinstance(value, str):
            return value
        if (value, field) not in self._renamed:
            text, matches = self.matches(value, field)
            sure = [match for match in matches if not match.doubt]
            for start, end, _ in reversed(sure):
                text = text[:start] + self.of(text[start:end]) + text[end:]
            self._renamed[value, field] = text if sure else value
        return self._renamed[value, field]


def texts_in(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Each text of a record with the name of its field, as `Pseudonym.renamed` meets them."""
    if isinstance(value, str):
        yield value, field
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from texts_in(name, field) if field else ()
            yield from texts_in(each, _inner(field, name))
    elif isinstance(value, list):
        for each in value:
            yield from texts_in(each, field)


def stored_pseudonyms(reader: Reader) -> list[Pseudonym]:
    """Every pseudonym, oldest erasure first, since one replacement may change what the next finds."""
    records = [versions[-1].fields for versions in sorted(reader.versions(FORGOTTEN).values())]
    return [Pseudonym(Name(**each["name"]), set(each["also"])) for each in records]


def under_pseudonyms(pseudonyms: list[Pseudonym], value: Any, field: str = "") -> Any:
    for each in pseudonyms:
        value = each.renamed(value, field)
    return value


def _inner(field: str, name: str) -> str:
    """The field name that applies to a nested value. Only a key that is known to hold names changes it."""
    return name if not field or name in _NAME_FIELDS else field
