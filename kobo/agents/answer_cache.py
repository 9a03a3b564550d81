"""The semantic cache's test of whether a question means the same as one that was answered before.

Embedding similarity alone would confuse buy with sell, so the words must match too.
"""

from contextlib import suppress
from itertools import takewhile

from kobo.llm.embeddings import Unavailable, open_embedder
from kobo.memory.keywords import COMMON_WORDS, words_of
from kobo.settings import MemorySettings

_MEANINGFUL = (
    "not no nor t why when where who how before after over up out off from to until more less was "
    "were will did"
)
_FILLER = (COMMON_WORDS - set(_MEANINGFUL.split())) | {"please", "tell", "exactly", "actually", "again"}
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "e")


def means_the_same(one: str, other: str, settings: MemorySettings, least_cosine: float) -> bool:
    """Return whether two questions have the same content words in order, and similar embeddings.

    Word endings are ignored. Without an embedding model, the words alone decide.
    """
    if words_of(one) == words_of(other):
        return _signs(one) == _signs(other)
    own, theirs = (_content_words(text) for text in (one, other))
    if len(own) != len(theirs) or _signs(one) != _signs(other) or not all(map(_have_same_stem, own, theirs)):
        return False
    if settings.embeddings != "none":
        with suppress(Unavailable):
            first, second = open_embedder(settings)([one, other])
            return bool(first @ second > least_cosine)
    return True


def _content_words(text: str) -> list[str]:
    # A word in capitals, such as ON or ALL, may be a ticker symbol, so it is kept.
    symbols = {word.lower() for word in text.replace("?", " ").split() if word.isupper() and word != "I"}
    return [word for word in words_of(text) if word not in _FILLER or word in symbols or word == "may"]


def _signs(text: str) -> str:
    return "".join(each for each in text if each in "+-<>%$£€=")


def _have_same_stem(one: str, other: str) -> bool:
    stem = "".join(
        own for own, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    )
    return one == other or (
        len(stem) > 4 and stem.isalpha() and all(word[len(stem) :] in _ENDINGS for word in (one, other))
    )
