"""Whether a question means the same as one answered before.

Closeness of vectors alone would confuse buy with sell.
"""

from contextlib import suppress
from itertools import takewhile

from kobo.llm.embeddings import Unavailable, open_embedder
from kobo.memory.keywords import COMMON_WORDS, words_of
from kobo.settings import MemorySettings

_TELLING = (
    "not no nor t why when where who how before after over up out off from to until more less was "
    "were will did"
)
_FILLER = (COMMON_WORDS - set(_TELLING.split())) | {"please", "tell", "exactly", "actually", "again"}
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "e")


def means_the_same(one: str, other: str, settings: MemorySettings, least_cosine: float) -> bool:
    """Their telling words must match in order, but for endings, and their vectors must be close."""
    if words_of(one) == words_of(other):
        return _signs(one) == _signs(other)
    own, theirs = (_telling(text) for text in (one, other))
    if len(own) != len(theirs) or _signs(one) != _signs(other) or not all(map(_is_one_word, own, theirs)):
        return False
    if settings.embeddings != "none":
        with suppress(Unavailable):
            first, second = open_embedder(settings)([one, other])
            return bool(first @ second > least_cosine)
    return True


def _telling(text: str) -> list[str]:
    # ON and ALL are symbols.
    symbols = {word.lower() for word in text.replace("?", " ").split() if word.isupper() and word != "I"}
    return [word for word in words_of(text) if word not in _FILLER or word in symbols or word == "may"]


def _signs(text: str) -> str:
    return "".join(each for each in text if each in "+-<>%$£€=")


def _is_one_word(one: str, other: str) -> bool:
    stem = "".join(
        own for own, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    )
    return one == other or (
        len(stem) > 4 and stem.isalpha() and all(word[len(stem) :] in _ENDINGS for word in (one, other))
    )
