"""The base rate: what constant answers score on an agent's own questions."""

import numpy as np
import pandas as pd

from kobo.records.answer_matching import CHOSEN_ONLY
from kobo.results.positions import OPPOSITES, choices_of, places_of, sides_of

GUESS = "a random guess"
_GUESS_CODE = -2
# An answer that was right less often than this many others is no rival.
_MOST_CONSTANTS = 12
_OPPOSITE_OF = {one: other for pair in OPPOSITES for one, other in (pair, pair[::-1])}


class ConstantGrades:
    """What each constant answer would have scored. `calls` are `placed`, with the agent's index as `member`.

    Each set of options ranks its own answers, in hindsight, with a random guess among them. Sets with fewer
    than `min_calls` calls are ranked together, because hindsight would always get a rare set right.
    """

    def __init__(self, calls: pd.DataFrame, questions: pd.DataFrame, min_calls: int) -> None:
        rows, self._answers = _right_answers(calls, questions)
        rows = rows.assign(member=calls["member"], guess=1 / calls["options"])[rows["answer"] >= 0]
        is_rare = rows.groupby(["member", "family"])["answer"].transform("size") < min_calls
        pool = rows.assign(family=rows["family"].mask(is_rare, -1)).groupby(["member", "family"]).ngroup()
        rows = rows.assign(pool=pool)[["pool", "member", "answer", "rival", "gain", "guess"]]
        rivals = rows[rows["rival"] >= 0]
        # A guess comes first only where it is really better.
        guesses = rows.assign(answer=_GUESS_CODE, gain=rows["guess"] * (1 - 1e-9))
        gains = pd.concat([rows, rivals.assign(answer=rivals["rival"], gain=1 - rivals["gain"]), guesses])
        totals = gains.groupby(["pool", "answer"], as_index=False)["gain"].sum()
        totals = totals.sort_values(["pool", "gain"], ascending=[True, False], kind="stable")
        self._ranked, self._sizes = totals["answer"].to_numpy(), np.bincount(totals["pool"])
        self._rows, self._questions, self._length = rows, questions, len(calls)
        self.count = min(self._sizes.max(initial=0), _MOST_CONSTANTS)

    def at(self, rank: int) -> np.ndarray:
        """Each call's grade under the constant of this rank, from 0, or NaN if the answer is unknown."""
        rows, grades = self._rows, np.full(self._length, np.nan)
        constant = self._of_pools(rank)[rows["pool"]]
        grades[rows.index] = np.select(
            [constant == _GUESS_CODE, rows["answer"] == constant, rows["rival"] == constant],
            [rows["guess"], rows["gain"], 1 - rows["gain"]],
        )
        return grades

    def best_names(self) -> pd.Series:
        """Each agent's best constant in words, such as "always up", indexed by `member`."""
        best = self._of_pools(0)
        pools = self._rows.groupby("pool").agg(member=("member", "first"), n=("guess", "size"))
        written = _as_written(self._answers[np.maximum(best, 0)], self._questions)
        pools["name"] = np.where(best == _GUESS_CODE, GUESS, "always " + written)
        by_member = pools.sort_values("n", ascending=False, kind="stable").groupby("member")["name"]
        return by_member.agg(lambda names: " / ".join(dict.fromkeys(names)))

    def _of_pools(self, rank: int) -> np.ndarray:
        return self._ranked[np.cumsum(self._sizes) - self._sizes + np.minimum(rank, self._sizes - 1)]


def brier_of_past_shares(calls: pd.DataFrame, questions: pd.DataFrame, is_wanted: np.ndarray) -> np.ndarray:
    """For the wanted calls, the Brier score of giving each option its share of the earlier outcomes.

    Those are of the questions with the same options. Each option starts with one, so the first is uniform.
    """
    if not is_wanted.any():
        return np.full(len(calls), np.nan)
    asked = questions.iloc[np.unique(calls["place"][is_wanted])].dropna(subset="outcome_choice")
    asked = asked.sort_values(["resolved_at", "question"])
    count, of_options = asked["option_count"].astype(float), asked["options"]
    seen, total = (
        asked.groupby(["options", "outcome_choice"]).cumcount() + 1,
        asked.groupby("options").cumcount() + count,
    )
    # An outcome raises its option's count from c to c + 1, and so the sum of the squares by 2c + 1.
    squares = count + (2 * seen + 1).groupby(of_options).cumsum() - (2 * seen + 1)
    brier = (1 - 2 * seen / total + squares / total**2) / 2
    return np.where(is_wanted, brier.set_axis(asked["question"]).reindex(calls["question"]), np.nan)


def _right_answers(calls: pd.DataFrame, questions: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
    """For each call, the grade (`gain`) that one `answer` would have had, and the list of answers.

    If the question has two sides, `rival` is the other side, and would have had 1 - gain. Both are indices
    into the list. With two sides the gain follows from the call's own grade, so it holds for the call's own
    market window.
    """
    place = calls["place"].to_numpy()
    outcome = questions["outcome_choice"].iloc[place].reset_index(drop=True)
    rival = _rivals(calls, questions)
    is_two_way = rival.notna() & ~outcome.isin(CHOSEN_ONLY)
    codes, answers = pd.factorize(
        pd.concat([calls["choice"].where(is_two_way, outcome), rival.where(is_two_way)]), sort=True
    )
    answer, rival_code = codes.reshape(2, -1)
    pair_of = {choice: number for number, pair in enumerate(OPPOSITES) for choice in pair}
    pair = np.array([*(pair_of.get(each, -1) for each in answers), -1])[answer]
    listed = pd.factorize(questions["options"], use_na_sentinel=False)[0][place]
    rows = pd.DataFrame(
        {
            "answer": answer,
            "rival": rival_code,
            "gain": calls["answer_grade"].where(is_two_way, 1),
            "family": np.where((pair >= 0) & (calls["options"] == 2), pair, len(OPPOSITES) + listed),
        }
    )
    return rows, answers


def _rivals(calls: pd.DataFrame, questions: pd.DataFrame) -> pd.Series:
    """The answer that each call did not give, where its question has only two."""
    choice = calls["choice"]
    known = pd.Series([*_OPPOSITE_OF.values(), None], dtype="str")
    opposite = known.iloc[places_of(choice, pd.Index(list(_OPPOSITE_OF)))].reset_index(drop=True)
    options = questions["options"].astype("str")
    first, last = (
        choices_of(options.str.replace(pattern, "", regex=True)).iloc[calls["place"]].reset_index(drop=True)
        for pattern in (r"\|.*", r".*\|")
    )
    other_listed = first.where(choice == last, last.where(choice == first))
    return opposite.fillna(other_listed).where(calls["options"] == 2)


def _as_written(choices: pd.Index, questions: pd.DataFrame) -> pd.Series:
    """Each choice as an outcome spelled it, for showing to a person."""
    spellings = questions.drop_duplicates("outcome_choice").set_index("outcome_choice")["outcome"]
    plain = pd.Series(choices, dtype="str")
    return plain.map(spellings).astype("str").where(sides_of(plain) == 0).fillna(plain)
