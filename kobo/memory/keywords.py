"""Splitting text into words for the keyword index."""

import re
import unicodedata

_COMMON = """
a about after again all also am an and any are as at be because been before being both but by can could did
do does doing done during each for from had has have having he her here hers him his how i if in into is it
its just many may me might much my no nor not of off on once or other our ours out over s shall she should
so some such t than that the their theirs them then there these they this those through to too until up us
very was we were what when where whether which while who whom whose why will with would yes you your yours
"""
COMMON_WORDS = frozenset(_COMMON.split())
# These scripts put no spaces between words, so each character is indexed as one.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def space_out_characters(text: str) -> str:
    """Put spaces around each Thai, Chinese, Japanese or Korean character, so that it is indexed alone."""
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))


def words_of(text: str) -> list[str]:
    """Split text into lower-case words."""
    # Combining marks, such as accents and Indic vowel signs, are part of a word, but \w does not match them.
    return re.findall(
        r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])+", space_out_characters(text).lower()
    )


def key_words(text: str) -> list[str]:
    """Split text into lower-case words, leaving out stop words."""
    return [word for word in words_of(text) if word not in COMMON_WORDS]
