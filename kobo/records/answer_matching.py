"""When two answers are the same. dbt grades with the table `answer_spellings`, which is made from these."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache, partial

YES, NO, NEUTRAL = "yes", "no", "neutral"
DIRECTIONS = ("up", "down")
VOID, PENDING = "void", "pending"
# Outcomes that say how the chosen option went, and nothing of the others.
CHOSEN_ONLY = ("worked", "failed")

_YES_OR_NO = dict.fromkeys(("yes", "y", "true"), YES) | dict.fromkeys(("no", "n", "false"), NO)
_CHOICES = _YES_OR_NO | {"1": YES, "0": NO}
# These are enough to show that a question is about a market. The other signals are everyday words too.
_MARKET_WORDS = {
    **dict.fromkeys(("up", "bull", "bullish", "strong_bull", "strong_buy"), "up"),
    **dict.fromkeys(("down", "bear", "bearish", "strong_bear", "strong_sell"), "down"),
}
_SIGNALS = {
    **_MARKET_WORDS,
    **dict.fromkeys(("buy", "long", "overweight", "higher", "rise"), "up"),
    **dict.fromkeys(("sell", "short", "underweight", "lower", "fall"), "down"),
    **dict.fromkeys(("hold", "neutral", "flat"), NEUTRAL),
}
_NO_RESULT = {
    **dict.fromkeys(("void", "voided", "annulled", "ambiguous", "cancelled", "canceled"), VOID),
    **dict.fromkeys(("pending", "tbd", "tba", "unresolved"), PENDING),
}

_QUOTES = ("**", "*", "_", "$$", "$", "`", '"', "'")
_BRACKETS = (("(", ")"), ("[", "]"))
_WRAPPERS = (("\\boxed{", "}"), ("\\text{", "}"), ("\\(", "\\)"), ("\\[", "\\]"))
_TYPOGRAPHY = str.maketrans("−–‐‘’“”。", "---''\"\".")
# One full stop and no ellipsis, an exclamation and no factorial, and the bracket of "B)".
_CLOSING_MARK = re.compile(r"(?<=[^.])[.,;:]$|(?<=[^\W\d]{2})!+$|(?<=^\w)\)$")
_NUMBER = re.compile(
    r"([$€£¥]?)([+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,2})?) ?(%?)", re.A
)
# A space means something between two letters or two digits: "a part", "1 2".
_IDLE_SPACE = re.compile(r"(?<![^\W\d]) (?!\d)|(?<!\d) (?![^\W\d])")
_MOST_WRAPPINGS = 8


@lru_cache(maxsize=2**16)
def spelling(answer: str) -> str:
    """The answer without its case, Unicode form, spacing and wrapping marks, and a number in one form."""
    text = " ".join(_plain_characters(answer).casefold().split())
    for _ in range(_MOST_WRAPPINGS):
        if not (inner := _unwrapped(text)) or inner == text:
            break
        text = inner
    if number := _NUMBER.fullmatch(text):
        digits = format(Decimal(number[2].replace(",", "")), "f")
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        return f"{number[1]}{'0' if digits == '-0' else digits}{number[3]}"
    return _IDLE_SPACE.sub("", text)


def as_choice(answer: str, is_market: bool = False) -> str:
    """One text for all answers that mean the same. On a market question that is up, down or neutral."""
    return (is_market and signal_of(answer)) or _CHOICES.get(spelling(answer), spelling(answer))


def signal_of(answer: str) -> str | None:
    """The side that the answer would take on a market."""
    return _SIGNALS.get(signal_word(answer))


def signal_word(answer: str) -> str:
    return spelling(answer).replace(" ", "_").replace("-", "_")


def is_market_word(answer: str) -> bool:
    return signal_word(answer) in _MARKET_WORDS


def is_yes_or_no(answer: str) -> bool:
    """Whether it is a word for yes or no. 1 and 0 are not, since they may as well answer a sum."""
    return spelling(answer) in _YES_OR_NO


def no_result(outcome: str) -> str | None:
    """`VOID` or `PENDING`, for an outcome that says so. Such a word is a result where it is an option."""
    return _NO_RESULT.get(spelling(outcome))


def option_for(answer: str, options: Sequence[str], is_market: bool = False) -> str | None:
    """The one option that an answer names, if there is one. On a market question "buy" names "up".

    Options such as 3.1 and 3.10 can only be told apart as written.
    """
    return _option_for(answer, tuple(options), is_market)


@lru_cache(maxsize=2**12)
def _option_for(answer: str, options: tuple[str, ...], is_market: bool) -> str | None:
    # Among the options 1|2|3, "yes" does not mean 1.
    is_binary = {as_choice(option) for option in options} <= {YES, NO}
    keys: list[Callable[[str], str]] = [str.casefold, as_choice if is_binary else spelling]
    if is_market:
        keys.append(partial(as_choice, is_market=True))
    for key in keys:
        if len(named := [option for option in options if key(option) == key(answer)]) == 1:
            return named[0]
    return None


def _plain_characters(text: str) -> str:
    if text.isascii():
        return text
    # NFKC would make 22 of 2², and eleven halves of 1½.
    kept = ("<super>", "<sub>", "<fraction>")
    plain = (
        each if unicodedata.decomposition(each).startswith(kept) else unicodedata.normalize("NFKC", each)
        for each in text
    )
    return unicodedata.normalize("NFC", "".join(plain)).translate(_TYPOGRAPHY)


def _unwrapped(text: str) -> str:
    for opening, closing in (*zip(_QUOTES, _QUOTES, strict=True), *_BRACKETS, *_WRAPPERS):
        inner = text[len(opening) : -len(closing)]
        if not (inner and text.startswith(opening) and text.endswith(closing)):
            continue
        # The brackets of "(0, 1)" and "[0, 1]" tell two intervals apart.
        if (opening, closing) in _BRACKETS and "," in inner:
            continue
        # In "(a)(b)" the first mark does not pair with the last.
        if closing not in inner or (opening != closing and opening[-1] in inner.partition(closing)[0]):
            return inner.strip()
    return _CLOSING_MARK.sub("", text).strip()
