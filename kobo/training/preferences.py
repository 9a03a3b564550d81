"""Advice for agents, from what reviewers keep changing and from the bias of each agent's estimates."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from kobo.oversight.reviewed_drafts import Example
from kobo.training.tables import TEAM_PREFERENCES

_FEWEST, _P_VALUE = 8, 0.01
# Each feature of a text, and the advice when edits lower it or raise it.
_FEATURES = {
    r"\S+": ("Write more briefly.", "Write more fully."),
    r"(?m)^\s*(?:[-*]|\d+\.) ": ("Prefer paragraphs to lists.", "Prefer lists to paragraphs."),
    r"(?m)^#+ ": ("Use fewer headings.", "Use more headings."),
    r"\d+": ("Give fewer figures.", "Give more figures."),
    r"(?i)\b(?:may|might|perhaps|possibly|probably)\b": ("Hedge less.", "Say where you are unsure."),
}


def team_preferences(
    examples: Sequence[Example], graded_calls: pd.DataFrame, questions: pd.DataFrame
) -> pd.DataFrame:
    """A table of the advice that a sign test supports. A row with an empty agent applies to everyone."""
    rows = [
        *_from_edits([each for each in examples if each.final and each.final != each.draft]),
        *_from_estimates(graded_calls, questions),
    ]
    return TEAM_PREFERENCES.frame(rows)


def _from_edits(edits: Sequence[Example]) -> Iterator[tuple[str, str, str, int]]:
    for pattern, advice in _FEATURES.items():
        changes = np.array(
            [len(re.findall(pattern, each.final)) - len(re.findall(pattern, each.draft)) for each in edits]
        )
        if side := _significant_sign(changes):
            agreeing = [each.task for each, change in zip(edits, changes, strict=True) if change * side > 0]
            yield (
                "",
                advice[side > 0],
                f"{len(agreeing)} of {len(edits)} edits went that way, such as {', '.join(agreeing[-3:])}.",
                len(edits),
            )


def _from_estimates(
    graded_calls: pd.DataFrame, questions: pd.DataFrame
) -> Iterator[tuple[str, str, str, int]]:
    numeric = questions[
        questions["outcome"].astype("str").str.fullmatch(r"\d+(\.\d+)?").fillna(False)
        & questions["options"].isna()
    ]
    calls = graded_calls[["question", "agent", "answer"]].merge(numeric[["question", "outcome"]])
    ratios = pd.to_numeric(calls["outcome"], errors="coerce") / pd.to_numeric(
        calls["answer"], errors="coerce"
    )
    for agent, own in ratios[(ratios > 0) & np.isfinite(ratios)].groupby(calls["agent"]):
        if side := _significant_sign(own.to_numpy() - 1):
            advice = (
                f"Your estimates run {'low' if side > 0 else 'high'}: the outcome is typically "
                f"{own.median():.2f} times yours."
            )
            yield (
                str(agent),
                advice,
                f"{((own - 1) * side > 0).sum()} of {len(own)} estimates erred that way.",
                len(own),
            )


def _significant_sign(changes: np.ndarray) -> int:
    """1 or -1 if a sign test finds the changes mostly positive or mostly negative, and otherwise 0."""
    from scipy.stats import binomtest

    up, moved = int((changes > 0).sum()), int((changes != 0).sum())
    return 0 if moved < _FEWEST or binomtest(up, moved).pvalue > _P_VALUE else 1 if 2 * up > moved else -1
