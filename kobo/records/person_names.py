"""Finding a person's name in text: as whole words in any script, and with any doubt that it is the person.

A name is held only as salted hashes, so that a forgotten one can be known again without being kept.
"""

import hashlib
import secrets
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import regex

from kobo.base.errors import KoboError

# These scripts put no space between words, or none before a particle, so each character counts as a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
_WORD = regex.compile(rf"(?={_UNSPACED})\X|{_LETTER}+", regex.V1)
_SAME_MARKS = str.maketrans("\u2018\u2019\u02bc\u00b4`\u2010\u2011\u2013", "'''''---")
_ACCENT = regex.compile("[\u0300-\u036f]")
_ESCAPE = regex.compile(r"\\(?:u(d[89ab]\w\w)\\u(d[c-f]\w\w)|u([0-9a-f]{4})|[nrt])", regex.I)
_GAP = regex.compile(rf"(?<={_UNSPACED})\s+(?={_UNSPACED})")
_NEXT_IS_CAPITAL = regex.compile(r" \p{Lu}\p{Ll}")
_HEADING = regex.compile(r"( \p{Lu}\p{Ll}+){2}")
_AFTER_A_CAPITAL = regex.compile(r"[\p{L},] (?!(?:Mrs?|Ms|Dr|Prof|Professor) )\p{Lu}\p{Ll}+ $")
_INSIDE_A_SENTENCE = regex.compile(r"[\p{Ll},](?<!\b(?i:the|an?)) $")
# Unicode does not take these apart into a letter and an accent.
_STROKED = str.maketrans("\u00f8\u0142\u0111\u0131", "oldi")
_SHORTEST_NAME = 3
_SURROUNDINGS = 30
_MONTHS = ("january", "march", "april", "may", "june", "august")
# Names that are everyday English words too.
_EVERYDAY_WORDS = """
    amber angel art ash autumn baker bell best bill bishop black bob brook brown buck bush carol case chance
    charity chase chip clay cliff cook crystal daisy dawn day dean don drew earl faith field ford frank gene
    gold grace grant gray green grey guy hall harmony hazel heather hill holly hope house hunt hunter iris
    ivy jack jade joy king knight lance lane law lily little long love major mark mason max miles north page
    paige park pat pearl penny price ray reed rich river rob robin rose ruby sage sandy short sky small
    smart snow stone strong sue summer victor violet wade ward west white will win winter wolf wood young
"""


class Match(NamedTuple):
    start: int
    end: int
    # Why it may be someone or something else. None if there is no such reason.
    doubt: str | None


@dataclass(frozen=True)
class Name:
    salt: str
    # The hashes of its first word and of the whole, both without accents, and of the whole with them.
    first: str
    loose: str
    exact: str
    words: int
    is_address: bool
    is_everyday_word: bool
    is_lower_case: bool

    @classmethod
    def of(cls, person: str, salt: str | None = None) -> "Name":
        words = list(_WORD.finditer(plain := person.translate(_SAME_MARKS)))
        plain = plain[words[0].start() : words[-1].end()] if words else ""
        if len(plain) < (_SHORTEST_NAME if plain.isascii() else 2) or not regex.search(r"\p{L}", plain):
            raise KoboError(
                f"{person!r} is too short to tell from other words. Give a whole name or an email address."
            )
        salt, is_address = salt or secrets.token_hex(16), "@" in plain
        form = _form(plain, is_address)
        first, loose, exact = (_hashed(salt, each) for each in (loosely(words[0][0]), loosely(form), form))
        return cls(
            salt,
            first,
            loose,
            exact,
            len(words),
            is_address,
            form in (*_MONTHS, *_EVERYDAY_WORDS.split()),
            plain.islower(),
        )

    def hashed(self, text: str) -> str:
        return _hashed(self.salt, text)

    def matches(self, text: str, *, is_a_name: bool = False) -> Iterator[Match]:
        """Find the name in a text. `is_a_name` says that the text is a field that holds a person's name."""
        text = text.translate(_SAME_MARKS)
        words, end = list(_WORD.finditer(text)), 0
        for first, last in zip(words, words[self.words - 1 :], strict=False):
            if first.start() < end or _hashed_loosely(self.salt, first[0]) != self.first:
                continue
            form = _form(text[first.start() : last.end()], self.is_address)
            if _hashed_loosely(self.salt, form) == self.loose:
                start, end = first.start(), last.end()
                before, after = text[max(start - _SURROUNDINGS, 0) : start], text[end : end + _SURROUNDINGS]
                doubt = "its accents differ" if self.hashed(form) != self.exact else None
                if len(words) > self.words:
                    doubt = doubt or self._doubt_in_text(before, text[start:end], after)
                elif self.is_everyday_word and not is_a_name:
                    doubt = doubt or "it is also an everyday word"
                yield Match(start, end, doubt)

    def _doubt_in_text(self, before: str, found: str, after: str) -> str | None:
        if regex.fullmatch(_UNSPACED, found[-1]) or regex.fullmatch(_UNSPACED, found[0]):
            # Kana after a name is an honorific or a particle. Three characters are seldom a coincidence.
            neighbours = regex.sub(r"\p{Hiragana}", "", before[-1:] + after[:1])
            is_inside = self.words < _SHORTEST_NAME and regex.search(_UNSPACED, neighbours)
            return "it may be part of a longer word" if is_inside else None
        joints = "-._+@" if self.is_address or self.words == 1 else "-"
        if regex.search(
            rf"\w['{joints}]$", before.replace("_", "-") if "_" in joints else before
        ) or regex.match(rf"[{joints}][^\W_]|'(?![sS]\b)\p{{L}}", after):
            return "it is joined to another word"
        is_in_a_name = _NEXT_IS_CAPITAL.match(after) or _AFTER_A_CAPITAL.search(before)
        if self.words > 1:
            # Several capitalised words after a full name are a heading.
            is_longer = is_in_a_name and not _HEADING.match(after)
            return "it may be part of another name" if is_longer else None
        if self.is_everyday_word and not (
            found.istitle() and _INSIDE_A_SENTENCE.search(before) and found.lower() not in _MONTHS
        ):
            return "it is also an everyday word"
        if found.islower() and not self.is_lower_case:
            return "it is in lower case"
        return "it may be part of another name" if is_in_a_name else None


def loosely(text: str) -> str:
    """The text without case, accents or Unicode variants of a letter, for a rough first search."""
    if text.isascii():
        return text.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_STROKED)


def glance_for(person: str) -> regex.Pattern[str]:
    """What `loosely(unescaped(text))` must contain if the name is in the text: a quick filter."""
    word = max(_WORD.findall(person.translate(_SAME_MARKS)), key=len)
    edge = "" if regex.match(_UNSPACED, word) else r"[a-z0-9]"
    found = regex.escape(loosely(word))
    return regex.compile(f"(?<!{edge}){found}(?!{edge})" if edge else found)


def unescaped(text: str) -> str:
    """Undo JSON's escapes, which can hide an accented letter or the space before a name."""

    def letter(escape: regex.Match[str]) -> str:
        try:
            return bytes.fromhex("".join(filter(None, escape.groups())) or "0020").decode("utf-16-be")
        except ValueError:
            return escape[0]

    return _ESCAPE.sub(letter, text) if "\\" in text else text


def _form(text: str, is_address: bool) -> str:
    """One spelling for "Ann Lee", "ann.lee", "Ann **Lee**" and "ANN_LEE"."""
    text = _GAP.sub("", unicodedata.normalize("NFKC", text).casefold().replace("*", ""))
    # Turkish has an i with a dot and one without, and case folding keeps neither pair together.
    text = text.replace("i\u0307", "i").replace("\u0131", "i")
    return text if is_address else regex.sub(r"\s+|[-_.](?=\w)", " ", text)


def _hashed(salt: str, text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), key=salt.encode(), digest_size=16).hexdigest()


@lru_cache(maxsize=2**16)
def _hashed_loosely(salt: str, word: str) -> str:
    return _hashed(salt, loosely(word))
