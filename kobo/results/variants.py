"""Counting an agent once on a question where it has several calls, as variants or samples."""

import numpy as np
import pandas as pd

_AGENT = ["question", "agent"]
_TOGETHER = {
    "made_at": "min",
    "resolved_at": "max",
    "share": "sum",
    "is_doubtful": "any",
    **dict.fromkeys(("grade", "confidence", "probability", "signed_return"), "mean"),
}


def has_siblings(calls: pd.DataFrame) -> np.ndarray:
    """Whether each call is one of several by its agent on its question."""
    if not (calls["variant"].count() or ("sample" in calls and calls["sample"].count())):
        return np.zeros(len(calls), bool)
    return calls.duplicated(_AGENT, keep=False).to_numpy()


def one_call_per_agent(graded_calls: pd.DataFrame) -> pd.DataFrame:
    """A row for each question and agent, with its variants' commonest answer and their mean grade."""
    if not (is_sibling := has_siblings(graded_calls)).any():
        return graded_calls
    several = graded_calls[is_sibling]
    by_agent, by_answer = several.groupby(_AGENT), several.groupby([*_AGENT, "choice"], dropna=False)
    merged = several.assign(
        **{name: by_agent[name].transform(how) for name, how in _TOGETHER.items() if name in several},
        answer_grade=by_answer["answer_grade"].transform("mean"),
    )
    # Ties are broken by a hash, so that they do not favour the right answer.
    lot = pd.util.hash_pandas_object(several[["question", "choice"]], index=False)
    merged = merged.iloc[np.lexsort((lot, -by_answer["grade"].transform("size")))].drop_duplicates(_AGENT)
    return pd.concat([graded_calls[~is_sibling], merged]).sort_index().reset_index(drop=True)


def parts_of_a_voice(calls: pd.DataFrame) -> np.ndarray:
    """Each call's weight, such that an agent's calls on one question sum to 1.

    Its variants have equal weights, and a variant's samples divide its weight equally.
    """
    parts = np.ones(len(calls))
    if (is_sibling := has_siblings(calls)).any():
        several = calls.loc[is_sibling, _AGENT].assign(variant=calls.loc[is_sibling, "variant"].fillna(""))
        samples = several.groupby([*_AGENT, "variant"])["agent"].transform("size")
        parts[is_sibling] = 1 / samples / several.groupby(_AGENT)["variant"].transform("nunique")
    return parts
