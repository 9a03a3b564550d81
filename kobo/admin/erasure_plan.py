"""Which rows of the ledger an erasure takes, and which texts it found the name in."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from kobo.ledger.reading import Key, Reader, Row
from kobo.recording.pseudonyms import Pseudonym, stored_pseudonyms, texts_in
from kobo.records.ledger_schema import ACCESS, DOCUMENT, FORGOTTEN, RecordType, record_type_named
from kobo.records.person_names import Match, Name, glance_for, loosely, unescaped

_SURROUNDINGS = 30


@dataclass
class Mention:
    """One text that holds the name, however many rows have it."""

    text: str
    # The first place where it stands, such as "call's agent" or "notes.md".
    place: str
    # Each match, with the words around it.
    excerpts: list[str]
    # Why the match may not mean the person, or None if it surely does.
    doubt: str | None
    rows: int = 0


@dataclass
class Erasure:
    """The plan of one erasure: the rows that it deletes or rewrites, and where it found the name."""

    # Records that go whole.
    erased: list[Row] = field(default_factory=list)
    # Records that scores and decisions rest on. They come back with the pseudonym in place of the name.
    rewritten: list[Row] = field(default_factory=list)
    pseudonym: Pseudonym | None = None
    mentions: list[Mention] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [*self.erased, *self.rewritten]

    @property
    def doubtful(self) -> list[Mention]:
        """The mentions that may mean someone else. They stay unless the user chooses them."""
        return [each for each in self.mentions if each.doubt]

    @property
    def documents(self) -> list[str]:
        return sorted({row.subject for row in self.erased if row.kind == DOCUMENT.name})

    def counts(self) -> dict[str, Counter[str]]:
        return {
            "erased": Counter(row.kind for row in self.erased),
            "renamed": Counter(row.kind for row in self.rewritten),
        }


def plan_erasure(
    reader: Reader, documents: Iterable[str] = (), person: str | None = None, also: Collection[str] = ()
) -> Erasure:
    """Find the rows to erase or rewrite, including undone rows, whose content is still stored.

    `also` are the doubtful texts that do mean the person.
    """
    names, erasure = set(documents), Erasure()
    if person is not None:
        erasure.pseudonym = _pseudonym_for(reader, person, also)
        for kind, keys in _find_mentions(reader, person, erasure).items():
            if kind is DOCUMENT:
                names |= {name for (name,) in keys}
            elif kind is not ACCESS:
                rows = _rows_of(reader, kind, keys)
                (erasure.erased if kind.is_derived else erasure.rewritten).extend(rows)
    gone = {row.id: row for row in (*erasure.erased, *_documents_and_what_cites_them(reader, names))}
    erasure.erased = list(gone.values())
    erasure.rewritten = [row for row in erasure.rewritten if row.id not in gone]
    return erasure


def _pseudonym_for(reader: Reader, person: str, also: Collection[str]) -> Pseudonym:
    """The person's stored pseudonym if they were forgotten before, and otherwise a new one."""
    known = (
        each for each in stored_pseudonyms(reader) if Name.of(person, each.name.salt).exact == each.name.exact
    )
    found = next(known, None) or Pseudonym(Name.of(person))
    return replace(
        found, name=Name.of(person, found.name.salt), also=found.also | set(map(found.name.hashed, also))
    )


def _find_mentions(reader: Reader, person: str, erasure: Erasure) -> dict[RecordType, set[Key]]:
    """Note each text with the name, and return the records that surely mention the person."""
    assert erasure.pseudonym
    glance, found = glance_for(person), defaultdict(set)
    mentions: dict[tuple[str, bool], Mention] = {}
    # Unescaped twice, since a text with escapes of its own is stored with them escaped again.
    rows = reader.every_row(lambda body: bool(glance.search(loosely(unescaped(body.replace("\\\\", "\\"))))))
    for row in sorted(rows):
        kind = record_type_named(row.kind)
        for text, field_name in texts_in(row.fields) if kind is not FORGOTTEN else ():
            shown, matches = erasure.pseudonym.matches(text, field_name)
            place = row.subject if kind is DOCUMENT else f"{kind.name}'s {field_name}".replace("_", " ")
            for is_sure in {not match.doubt for match in matches}:
                own = [match for match in matches if (not match.doubt) == is_sure]
                if (text, is_sure) not in mentions:
                    excerpts = list(dict.fromkeys(_excerpt(shown, match) for match in own))
                    mentions[text, is_sure] = Mention(text, place, excerpts, own[0].doubt)
                mentions[text, is_sure].rows += 1
                if is_sure:
                    found[kind].add(kind.key_of(row.fields))
    # A document that goes whole leaves nothing to choose.
    going = {name for (name,) in found.get(DOCUMENT, ())}
    erasure.mentions = [
        each for each in mentions.values() if not (each.doubt and each.place in going and each.rows == 1)
    ]
    return found


def _excerpt(text: str, match: Match) -> str:
    start, end = max(match.start - _SURROUNDINGS, 0), match.end + _SURROUNDINGS
    marked = f"{text[start : match.start]}[{text[match.start : match.end]}]{text[match.end : end]}"
    return "..." * (start > 0) + " ".join(marked.split()) + "..." * (end < len(text))


def _rows_of(reader: Reader, kind: RecordType, keys: Collection[Key]) -> list[Row]:
    """Every version of these records, since their order matters and a later one may only add to the first."""
    subjects = {next(part for part in key if part is not None) for key in keys}
    return [row for row in reader.rows_about(kind.name, subjects) if kind.key_of(row.fields) in keys]


def _documents_and_what_cites_them(reader: Reader, names: set[str]) -> list[Row]:
    if not names:
        return []
    citing = [row for row in reader.every_row(lambda body: '"cites":' in body) if "cites" in row.fields]
    derived: defaultdict[RecordType, set[Key]] = defaultdict(set)
    # A fact may have been distilled from a document, and be cited in its turn.
    while more := [row for row in citing if names.intersection(row.fields["cites"])]:
        citing = [row for row in citing if names.isdisjoint(row.fields["cites"])]
        for row in more:
            derived[record_type_named(row.kind)].add(record_type_named(row.kind).key_of(row.fields))
        names = names | {row.subject for row in more if row.kind == DOCUMENT.name}
    own = [row for kind in (DOCUMENT, ACCESS) for row in reader.rows_about(kind.name, names)]
    return [*own, *(row for kind, keys in derived.items() for row in _rows_of(reader, kind, keys))]
