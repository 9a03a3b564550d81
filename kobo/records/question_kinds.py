"""A question's kind, and when answers such as "buy" and "bullish" are read as one direction.

dbt applies the same rules, through the tables `option_lists` and `answer_spellings` that are made from them.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from kobo.records.answer_matching import DIRECTIONS, as_choice, is_market_word

QuestionKind = Literal["choice", "market", "number"]


def kind_of(question: Mapping[str, Any]) -> QuestionKind:
    """A number question is declared as one. A market question has a symbol, or the options up and down."""
    if question.get("kind") == "number":
        return "number"
    options = question.get("options") or ()
    is_up_or_down = len(options) == 2 and {*map(str.lower, options)} == {*DIRECTIONS}
    return "market" if is_up_or_down or question.get("symbol") else "choice"


def is_pooled_by_direction(question: Mapping[str, Any], answers: Iterable[str]) -> bool:
    """Whether calls are compared with each other as up or down. The outcome has no say, as it comes later."""
    if kind_of(question) == "market":
        return True
    return not question.get("options") and any(map(is_market_word, answers))


def is_graded_by_direction(question: Mapping[str, Any], outcome: str) -> bool:
    """Whether calls are compared with this outcome as up or down. Otherwise "hold" is an answer like any."""
    if kind_of(question) == "market":
        return True
    return not question.get("options") and as_choice(outcome) in DIRECTIONS
