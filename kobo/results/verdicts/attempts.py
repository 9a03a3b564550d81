"""Each variant's result on each question, with failures counted, as agents are compared with one another."""

import numpy as np
import pandas as pd

from kobo.records.answer_matching import NEUTRAL
from kobo.results.amounts import CALL_AMOUNTS, without_too_large
from kobo.results.numbers.forecasts import LOSS_COLUMNS, is_number, loss_columns
from kobo.results.positions import places_of
from kobo.scoring.running_sums import MOMENT

# Stands for a missing variant, which pandas would leave out of groups and joins.
NO_VARIANT = ""
# What an agent is judged by, where most of its calls have it.
ACCURACY, BRIER, LOSS = "accuracy", "brier", "loss"
_TRY = ["place", "agent", "variant", "sample"]
# The states of a call that came in time and still stands, whether or not it has a grade.
_STANDING = ("graded", "open", "ungradable", "abstained")
_OF_TRIES = {
    "made_at": "min",
    "resolved_at": "max",
    "is_undated": "all",
    "is_doubtful": "any",
    "tags": "first",
    **dict.fromkeys(("grade", "brier", "failed", "cost_usd", "latency_seconds", *LOSS_COLUMNS), "mean"),
}


def attempts(calls: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """A row for each question, agent and variant that was graded, or that failed where a result is known.

    place: the question's row. failed: the share of its samples that failed. Each of those counts as a wrong
    call, with a `grade` of 0 and a `brier` score of 1. `brier` is NaN where no probability was stated, and
    for a failure where nobody stated one. LOSS_COLUMNS are of its answers to a question that `is_number`.
    """
    tries = without_too_large(calls[calls["state"].isin((*_STANDING, "failed"))], CALL_AMOUNTS)
    tries = tries.assign(
        place=places_of(tries["question"], questions["question"]),
        variant=tries["variant"].fillna(NO_VARIANT),
        failed=(tries["state"] == "failed").astype(float),
        is_doubtful=tries["is_doubtful"].fillna(False).astype(bool),
        **loss_columns(tries, questions),
    )
    tries = _with_failures_as_wrong(tries, questions)[[*_TRY[:3], *_OF_TRIES]]
    has_several = tries.duplicated(_TRY[:3], keep=False)
    merged = tries[has_several].groupby(_TRY[:3], as_index=False).agg(_OF_TRIES)
    rows = pd.concat([tries[~has_several], merged]) if len(merged) else tries
    rows = rows.assign(is_number=is_number(questions)[rows["place"]])
    return rows.astype({"made_at": MOMENT, "resolved_at": MOMENT}).sort_values(
        ["resolved_at", "made_at", "place"], kind="stable", ignore_index=True
    )


def _with_failures_as_wrong(tries: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    graded, failed = tries[tries["state"] == "graded"], _failures_not_made_good(tries)
    if failed.empty:
        return graded
    place, made_at = failed["place"].to_numpy(), failed["made_at"].to_numpy(MOMENT)
    # A void, stray or flat outcome grades no answer, so it must not grade a failure either.
    is_settled = ~questions["outcome_choice"].fillna("void").isin(("void", NEUTRAL))
    is_settled |= questions["outcome_value"].notna()
    settled_at = questions["resolved_at"].where(is_settled).to_numpy(MOMENT)[place]
    first_grade_at = graded.groupby("place")["resolved_at"].min().reindex(place).to_numpy(MOMENT)
    is_forecast = failed["place"].isin(graded.loc[graded["brier"].notna(), "place"])
    failed = failed.assign(
        grade=0.0,
        brier=np.where(is_forecast, 1.0, np.nan),
        resolved_at=np.maximum(np.fmin(first_grade_at, settled_at), made_at),
    )
    # An answer would not have counted by then.
    is_late = (made_at > settled_at) & ~failed["is_undated"].to_numpy(bool)
    return pd.concat([graded, failed[failed["resolved_at"].notna() & ~is_late]], ignore_index=True)


def _failures_not_made_good(tries: pd.DataFrame) -> pd.DataFrame:
    """The first failure of each try that has no standing call. Failing again makes it no more wrong."""
    failed = tries[(tries["state"] == "failed") & (tries["origin"] != "replay")]
    standing = tries[(tries["state"] != "failed") & tries["place"].isin(failed["place"])]
    both = pd.concat([standing, failed.sort_values("made_at", kind="stable")], ignore_index=True)
    # A later call with no sample replaces all of the variant's samples, the failed ones too.
    revisions = both["made_at"].where((both["state"] != "failed") & both["sample"].isna())
    revised_at = revisions.groupby([both[name] for name in _TRY[:3]]).transform("max")
    return both[(both["state"] == "failed") & ~both.duplicated(_TRY) & ~(both["made_at"] < revised_at)]
