"""The questions, each with how its calls stand, and finding those that need a look."""

from datetime import datetime

import numpy as np
import pandas as pd

from kobo.scoring.running_sums import MOMENT
from kobo.serving.browsing.call_index import CallIndex, Cut
from kobo.serving.published import Published

FILTERS = ("open", "past_due", "disputed", "doubtful", "settled")
# With no more than this share of the calls behind the commonest answer, the agents disagree.
_DISPUTED_SHARE = 2 / 3
_STANDING = ("graded", "open", "ungradable")


class QuestionList:
    """Get it with `published.once(QuestionList)`. `rows` are in the order of the index's questions."""

    def __init__(self, published: Published) -> None:
        self._index, snapshot = published.once(CallIndex), published.snapshot
        asked = self._index.questions
        calls = self._index.calls.rows.assign(place=self._index.calls.places)
        graded = calls[calls["state"] == "graded"].groupby("place")
        totals = graded.agg(graded=("grade", "size"), right=("grade", "sum"), doubted=("is_doubtful", "sum"))
        rows = asked.join(totals.reindex(asked.index, fill_value=0)).join(_commonest_answers(calls))
        overdue = pd.DataFrame(columns=["date", "advice"])
        if "overdue_questions" in snapshot.files:
            overdue = snapshot.table("overdue_questions").set_index("question")
        overdue = overdue.reindex(asked["question"]).set_axis(asked.index)
        overrides = snapshot.table("review_versions", ["question", "counts_until"], verdict="overridden")
        is_overridden = asked["question"].isin(overrides.loc[overrides["counts_until"].isna(), "question"])
        self.rows = rows.assign(
            is_open=asked["outcome"].isna() & asked["resolved_at"].isna(),
            due_at=asked["resolve_by"].astype(MOMENT).fillna(overdue["date"].astype(MOMENT)),
            advice=overdue["advice"],
            is_disputed=(rows["backers"] <= _DISPUTED_SHARE * rows["answers"]) | is_overridden,
            is_doubtful=(rows["doubted"] > 0) | asked["outcome_doubt"].notna(),
        )
        # One that nobody has called yet is the newest. A task's draft is listed with the tasks.
        newest_first = self.rows.sort_values(
            "first_call_at", ascending=False, na_position="first", kind="stable"
        )
        self._listed = newest_first.index[~newest_first["is_draft"]].to_numpy()
        self._ids = pd.Index(asked["question"])

    def places(self, now: datetime, search: str = "", cut: Cut | None = None) -> dict[str, np.ndarray]:
        """The places in `rows` of the questions that fit, under "" and under each of `FILTERS`."""
        rows, fits = self.rows, np.ones(len(self.rows), bool)
        for word in search.split():
            holding = (
                rows[name].str.contains(word, case=False, regex=False) for name in ("title", "question")
            )
            fits &= np.logical_or(*(each.to_numpy(bool) for each in holding))
        if cut:
            fits &= np.isin(rows.index, self._index.calls.places[self._index.calls.are_in(cut)])
        tests = {
            "open": rows["is_open"],
            "past_due": rows["is_open"] & (rows["due_at"] < now),
            "disputed": rows["is_disputed"],
            "doubtful": rows["is_doubtful"],
            "settled": ~rows["is_open"],
        }
        listed = self._listed[fits[self._listed]]
        return {"": listed} | {name: listed[tests[name].to_numpy(bool)[listed]] for name in FILTERS}

    def place_of(self, names: list[str]) -> int | None:
        """The place of the question that has one of these ids."""
        return next((int(place) for place in self._ids.get_indexer(names) if place >= 0), None)


def _commonest_answers(calls: pd.DataFrame) -> pd.DataFrame:
    """By question's place: the `commonest` answer, its `backers`, and how many `answers` there are."""
    answered = calls[calls["state"].isin(_STANDING) & calls["choice"].notna()]
    sides = answered.assign(word=answered["answer"].fillna(answered["choice"])).groupby(["place", "choice"])
    sides = sides.agg(commonest=("word", "first"), backers=("word", "size")).reset_index()
    top = sides.sort_values("backers", ascending=False, kind="stable").drop_duplicates("place")
    answers = sides.groupby("place")["backers"].sum().rename("answers")
    return top.set_index("place")[["commonest", "backers"]].join(answers)
