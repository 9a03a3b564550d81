"""Rows of graded calls and reviews as the arrays that scoring takes."""

import numpy as np
import pandas as pd

from kobo.ledger.kinds import CONTEXT_DIMENSIONS
from kobo.scoring.records import Labels, Reviews, Track
from kobo.scoring.running import FOREVER, MOMENT


def as_track(calls: pd.DataFrame) -> Track:
    return Track(
        made_at=calls["made_at"].to_numpy(MOMENT),
        resolved_at=calls["resolved_at"].to_numpy(MOMENT),
        counts_from=calls["counts_from"].to_numpy(MOMENT),
        counts_until=_until(calls),
        grade=calls["grade"].to_numpy(float),
        share=calls["share"].to_numpy(float),
        is_doubtful=calls["is_doubtful"].to_numpy(bool),
        question_accuracy=calls["question_accuracy"].to_numpy(float),
        question_calls=calls["question_calls"].to_numpy(float),
        labels={
            # Two agents' names may differ by case alone.
            "agent": Labels(pd.factorize(calls["agent"])[0], {}),
            **{name: _as_labels(calls[name]) for name in ("regime", "variant", *CONTEXT_DIMENSIONS)},
        },
    )


def as_reviews(reviews: pd.DataFrame) -> Reviews:
    return Reviews(
        reviewed_at=reviews["reviewed_at"].to_numpy(MOMENT),
        counts_from=reviews["counts_from"].to_numpy(MOMENT),
        counts_until=_until(reviews),
        is_override=(reviews["verdict"] == "overridden").to_numpy(bool),
    )


def _until(rows: pd.DataFrame) -> np.ndarray:
    until = rows["counts_until"].to_numpy(MOMENT)
    return np.where(np.isnat(until), FOREVER, until)


def _as_labels(column: pd.Series) -> Labels:
    if not column.count():
        return Labels(np.broadcast_to(-1, len(column)), {})
    codes, spellings = pd.factorize(column)
    code_of: dict[str, int] = {}
    folded = [code_of.setdefault(spelling.casefold(), len(code_of)) for spelling in spellings]
    # A missing value has the code -1, which picks the -1 appended here.
    return Labels(np.array([*folded, -1])[codes], code_of)
