"""Each variant's result on each question, with failures counted, as agents are compared with one another."""

import numpy as np
import pandas as pd

from kobo.results.amounts import CALL_AMOUNTS, without_too_large
from kobo.results.positions import places_of
from kobo.scoring.running_sums import MOMENT

# Stands for a missing variant, which pandas would leave out of groups and joins.
NO_VARIANT = ""
_TRY = ["place", "agent", "variant", "sample"]
_OF_TRIES = {
    "made_at": "min",
    "resolved_at": "max",
    "is_undated": "all",
    "is_doubtful": "any",
    "tags": "first",
    **dict.fromkeys(("grade", "brier", "failed", "cost_usd", "latency_seconds"), "mean"),
}


def attempts(calls: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """A row for each question, agent and variant that was graded, or that failed where a result is known.

    place: the question's row. failed: the share of its samples that failed. Each of those counts as a wrong
    call, with a `grade` of 0 and a `brier` score of 1. `brier` is NaN where no probability was stated, and
    for a failure where nobody stated one.
    """
    tries = without_too_large(calls[calls["state"].isin(("graded", "failed"))], CALL_AMOUNTS)
    tries = tries.assign(
        place=places_of(tries["question"], questions["question"]),
        variant=tries["variant"].fillna(NO_VARIANT),
        failed=(tries["state"] == "failed").astype(float),
        is_doubtful=tries["is_doubtful"].fillna(False).astype(bool),
        brier=brier_scores(tries),
    )
    tries = _with_failures_as_wrong(tries, questions)[[*_TRY[:3], *_OF_TRIES]]
    has_several = tries.duplicated(_TRY[:3], keep=False)
    merged = tries[has_several].groupby(_TRY[:3], as_index=False).agg(_OF_TRIES)
    rows = pd.concat([tries[~has_several], merged]) if len(merged) else tries
    return rows.astype({"made_at": MOMENT, "resolved_at": MOMENT}).sort_values(
        ["resolved_at", "made_at", "place"], kind="stable", ignore_index=True
    )


def brier_scores(calls: pd.DataFrame) -> pd.Series:
    """The squared error of each stated probability. A grade says whether the side that it favours won."""
    favoured, grade = np.maximum(calls["probability"], 1 - calls["probability"]), calls["grade"]
    return (grade * (1 - favoured) ** 2 + (1 - grade) * favoured**2).astype(float)


def _with_failures_as_wrong(tries: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    graded, failed = (
        tries[tries["failed"] == 0],
        tries[(tries["failed"] == 1) & (tries["origin"] != "replay")],
    )
    if failed.empty:
        return graded
    # A failure that was tried again counts once, or not at all if an answer came.
    both = pd.concat([graded[graded["place"].isin(failed["place"])], failed]).drop_duplicates(_TRY)
    failed = both[both["failed"] == 1]
    settled_at = (
        questions["resolved_at"].where(questions["outcome"].fillna("void") != "void").to_numpy(MOMENT)
    )
    first_grade_at = graded.groupby("place")["resolved_at"].min().reindex(failed["place"]).to_numpy(MOMENT)
    known_at = np.fmin(first_grade_at, settled_at[failed["place"]])
    is_forecast = failed["place"].isin(graded.loc[graded["brier"].notna(), "place"])
    failed = failed.assign(
        grade=0.0,
        brier=np.where(is_forecast, 1.0, np.nan),
        resolved_at=np.maximum(known_at, failed["made_at"].to_numpy(MOMENT)),
    )
    return pd.concat([graded, failed[failed["resolved_at"].notna()]], ignore_index=True)
