"""What the options of a pooled question are, and which of them each call chose."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from kobo.records.answer_matching import DIRECTIONS, NEUTRAL, NO, YES, as_choice
from kobo.results.positions import SIDES

# Where no options were listed, the truth may be something that nobody said.
OTHER = "(other)"


class Said(NamedTuple):
    answer: str | None
    # Where a probability was stated, 1 if it favours yes and -1 if not. Otherwise 0.
    probable_side: int


class Options(NamedTuple):
    labels: tuple[str, ...]
    # In a two-sided question, the first option is up or yes.
    is_two_sided: bool
    is_open_ended: bool
    # The option that each thing said names. What takes no side, or names no option, is missing.
    chosen: dict[Said, int]


@lru_cache(maxsize=2**12)
def options_of(said: frozenset[Said], listed: str | None, is_market: bool, has_symbol: bool) -> Options:
    """A question's two sides, or the options `listed` as A|B|C, or else whatever was said.

    With `is_market`, words such as "buy" are read as directions. The outcome has no say in any of this.
    """
    labels = listed.split("|") if listed else []
    choices = {each: each.answer and as_choice(each.answer, is_market) for each in said}
    # "Hold" takes no side on a market, unless it is one of several options.
    silent = (None, NEUTRAL) if is_market and len(labels) <= 2 else (None,)
    # A probability is the chance of yes, whatever answer stands beside it.
    sides = {
        each: each.probable_side or SIDES.get(choice or "", 0)
        for each, choice in choices.items()
        if each.probable_side or choice not in silent
    }
    if all(sides.values()) and (len(labels) <= 2 or any(each.probable_side for each in sides)):
        labels = (
            [*DIRECTIONS] if has_symbol or any(choices[each] in DIRECTIONS for each in sides) else [YES, NO]
        )
        # With no symbol, a side goes by the word that the agents used for it.
        worded = [
            each for each in sides if not (has_symbol or each.probable_side or choices[each] in (YES, NO))
        ]
        for each in reversed(_plainest_first(worded)):
            labels[sides[each] < 0] = str(each.answer)
        return Options(tuple(labels), True, False, {each: int(side < 0) for each, side in sides.items()})
    if not listed:
        spellings = {
            as_choice(each.answer): each.answer for each in reversed(_plainest_first(sides)) if each.answer
        }
        labels = [*sorted(spellings.values()), OTHER]
    named = {each: option_named(each.answer, tuple(labels), is_market) for each in sides}
    chosen = {each: option for each, option in named.items() if option is not None}
    if len(chosen) < len(named):
        return options_of(frozenset(chosen), listed, is_market, has_symbol)
    return Options(tuple(labels), False, not listed, chosen)


def option_named(answer: str | None, labels: tuple[str, ...], is_market: bool) -> int | None:
    """The first option that matches the answer: as written, or in meaning, or else by direction."""
    if answer is not None:
        for key, places in _places_by_key(labels)[: 2 + is_market]:
            if (place := places.get(key(answer))) is not None:
                return place
    return None


@lru_cache(maxsize=2**12)
def _places_by_key(labels: tuple[str, ...]) -> Sequence[tuple[Callable[[str], str], dict[str, int]]]:
    last_first = [(place, label) for place, label in enumerate(labels) if label != OTHER][::-1]
    keys: list[Callable[[str], str]] = [str.lower, as_choice, partial(as_choice, is_market=True)]
    return [(key, {key(label): place for place, label in last_first}) for key in keys]


def _plainest_first(said: Collection[Said]) -> list[Said]:
    return sorted(said, key=lambda each: (len(each.answer or ""), each.answer or ""))
