"""The cooperative games behind Shapley credit: who the players are, and what each one earns.

Questions with the same number of players are solved together, as one array.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from kobo.records.answer_matching import CHOSEN_ONLY
from kobo.records.limits import MAX_AMOUNT
from kobo.results.credibility.scorer import Scorer
from kobo.results.forecasts.options import option_named
from kobo.results.positions import places_of, positions, sides_of, support_for
from kobo.results.variants import has_siblings, parts_of_a_voice
from kobo.scoring.credit.attribution import split_decisions
from kobo.scoring.credit.shapley import ShapleySplit
from kobo.scoring.credit.skill import chance_given_to_truth, split_skill, split_skill_by_option
from kobo.scoring.memo import NO_MEMO, Memo
from kobo.scoring.running_sums import MOMENT, ratio
from kobo.settings import AttributionSettings

# The most pairs of calls that are held in memory at once.
_MOST_PAIRS = 2_000_000
# A batch is played again whole when a question joins it, so it holds about this many coalitions at most.
_MOST_COALITIONS = 2**22
_LARGEST_EXACT_TEAM = 16
_ANSWERED_IN_TIME = ("graded", "ungradable", "open", "superseded")


@dataclass(frozen=True)
class GameResult:
    """Each player's Shapley value and its standard error, and each pair's summed interaction.

    `pairs` has the columns account, one, other, total and n.
    """

    values: np.ndarray
    standard_errors: np.ndarray
    pairs: pd.DataFrame


def decision_players(
    calls: pd.DataFrame, questions: pd.DataFrame, decisions: pd.DataFrame, scorer: Scorer
) -> pd.DataFrame:
    """The position that each agent held when each decision was taken, with its weight and support.

    `decision` is the row in `decisions`.
    """
    decision = places_of(calls["question"], decisions["question"])
    calls = calls.assign(decision=decision)[
        (decision >= 0) & calls["state"].isin((*_ANSWERED_IN_TIME, "abstained"))
    ]
    calls = calls[_came_before(calls, decisions)]
    standing = calls[_is_standing(calls)]
    players = positions(standing[standing["state"] != "abstained"], questions, scorer)

    actions = decisions["choice"].iloc[players["decision"]]
    support = support_for(players, actions, scorer.settings.attribution)
    # A forecast that the chosen option will work backs that option.
    is_chosen_only = questions["outcome_choice"].isin(CHOSEN_ONLY).to_numpy()[players["place"]]
    expects_success = is_chosen_only & players["choice"].isin(("yes", "worked")) & (sides_of(actions) == 0)
    support = np.where(expects_success, players["confidence"], support)
    # An estimate backs the number that the team went by, if it is within the tolerance of it.
    chosen = decisions["estimate"].to_numpy(float)[players["decision"]]
    is_near = abs(players["estimate"] - chosen) <= questions["tolerance"].to_numpy(float)[players["place"]]
    support = np.where(np.isnan(chosen), support, is_near)
    # An agent supports the action as much as its variants and samples do on average.
    voices = players.assign(support=support * parts_of_a_voice(players))
    if has_siblings(voices).any():
        voices["support"] = voices.groupby(["decision", "member"])["support"].transform("sum")
        voices = voices.drop_duplicates(["decision", "member"], ignore_index=True)
    return voices[["decision", "place", "member", "made_at", "support"]].assign(
        weight=team_weights(voices, questions, decisions)
    )


def _is_standing(calls: pd.DataFrame) -> np.ndarray:
    """Whether each call still stands. A later call replaces it if it has the same sample, or none."""
    keys = calls[["decision", "member"]].assign(
        **{name: pd.factorize(calls[name])[0] for name in ("variant", "sample")}
    )
    # Of two calls made at one moment, the one that was not superseded stands.
    order = np.lexsort((calls["state"] != "superseded", calls["made_at"]))
    stood = np.empty(len(calls), bool)
    stood[order] = ~keys.iloc[order].duplicated(keep="last").to_numpy()
    if calls["sample"].count():
        by_variant = (
            calls["made_at"].where(keys["sample"] < 0).groupby([keys[name] for name in keys.columns[:3]])
        )
        stood &= ~(calls["made_at"] < by_variant.transform("max")).to_numpy()
    return stood


def _came_before(calls: pd.DataFrame, decisions: pd.DataFrame) -> np.ndarray:
    """Whether each call was made in time to inform the decision on its question."""
    decision, made_at = calls["decision"].to_numpy(), calls["made_at"].to_numpy(MOMENT)
    decided_at = decisions["decided_at"].to_numpy(MOMENT)[decision]
    is_before = made_at <= decided_at
    # A decision with a date alone is stored at midnight. If no call is older, it rested on that day's.
    is_that_day = (made_at.astype("datetime64[D]") == decided_at) & (
        np.bincount(decision, is_before)[decision] == 0
    )
    return is_before | is_that_day | decisions["is_paper"].to_numpy()[decision]


def team_weights(players: pd.DataFrame, questions: pd.DataFrame, decisions: pd.DataFrame) -> np.ndarray:
    """Each player's weight as recorded with the decision, scaled to sum to 1 on each question.

    The weights are equal where the decision gives no player any.
    """
    place = players["place"].to_numpy()
    recorded = decisions[decisions["weights"].notna()]
    codes, texts = pd.factorize(recorded["weights"])
    tables = [json.loads(text) for text in texts]
    table = np.full(len(questions), -1)
    table[places_of(recorded["question"], questions["question"])] = codes
    rows = np.flatnonzero(table[place] >= 0)
    given = np.zeros(len(place))
    agents = players["agent"].iloc[rows].tolist()
    given[rows] = [tables[code].get(agent, 0) for code, agent in zip(table[place[rows]], agents, strict=True)]
    if given.max(initial=0) > MAX_AMOUNT:
        # An older ledger may hold weights whose sum overflows, and only their proportions matter.
        given = ratio(given, pd.Series(given).groupby(place).transform("max").to_numpy(), 0)
    return ratio(given, np.bincount(place, given)[place], 1 / np.bincount(place)[place])


def play_decisions(
    game: str, players: pd.DataFrame, decisions: pd.DataFrame, settings: AttributionSettings, memo: Memo
) -> GameResult:
    """Divide each decision's pnl among its players, by the `threshold` or the `smooth` game."""
    support, weight = players["support"].to_numpy(), players["weight"].to_numpy()
    risk, pnl = (decisions[name].to_numpy()[players["decision"]] for name in ("risk", "pnl"))

    def split(rows: np.ndarray) -> ShapleySplit:
        unit = split_decisions(game, support[rows], weight[rows], risk[rows[:, 0]], settings)
        stake = pnl[rows[:, :1]]
        return ShapleySplit(
            unit.values * stake + 0.0, unit.standard_errors * np.abs(stake), unit.pairs * stake
        )

    return _play(
        players,
        split,
        memo,
        lambda rows: [game, settings, support[rows], weight[rows], risk[rows], pnl[rows]],
    )


def play_skill(graded: pd.DataFrame, weight: np.ndarray, questions: pd.DataFrame) -> GameResult:
    """Divide the team's gain in Brier score on each question among its players. None is a number."""
    place, grade, stated = (graded[name].to_numpy() for name in ("place", "grade", "confidence"))
    # Without an outcome the right answer is unknown, so the question is played as right or wrong.
    lacks_outcome = (graded["grade_source"] != "outcome") | graded["probability"].notna()
    # The same goes where an agent's samples or variants were partly right and partly wrong.
    lacks_outcome |= graded["answer_grade"] != graded["grade"]
    is_yes_or_no = (
        (np.bincount(place, lacks_outcome)[place] > 0)
        | (graded["options"].to_numpy() == 2)
        | questions["outcome_choice"].isin(CHOSEN_ONLY).to_numpy()[place]
    )
    choice = np.where(is_yes_or_no, 0, pd.factorize(graded["choice"])[0])
    # An even guess between right and wrong is a half, however many different answers were given.
    stated = np.where(is_yes_or_no & graded["is_even_guess"].to_numpy(), 0.5, stated)
    confidence = np.where(is_yes_or_no, chance_given_to_truth(stated, grade), stated)
    is_right, options = np.where(is_yes_or_no, 1, grade), np.where(is_yes_or_no, 2, graded["options"])
    is_by_option = (np.bincount(place, graded["probabilities"].notna())[place] > 0) & (
        np.bincount(place, (graded["grade_source"] != "outcome") | graded["choice"].isna())[place] == 0
    )
    is_by_option &= (graded["options"].to_numpy() > 2) & ~questions["outcome_choice"].isin(
        CHOSEN_ONLY
    ).to_numpy()[place]

    def split(rows: np.ndarray) -> ShapleySplit:
        solved = split_skill(
            choice[rows], confidence[rows], is_right[rows], weight[rows], options[rows[:, 0]]
        )
        for line in np.flatnonzero(is_by_option[rows[:, 0]]):
            forecasts = _forecasts_by_option(graded.iloc[rows[line]], questions.iloc[place[rows[line, 0]]])
            exact = split_skill_by_option(*forecasts, weight[rows[line]])
            solved.values[line], solved.pairs[line] = exact.values[0], exact.pairs[0]
        return solved

    # This game has a closed form, which is about as quick to compute as to look up.
    return _play(graded, split, NO_MEMO, lambda rows: [])


def _forecasts_by_option(calls: pd.DataFrame, question: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each call's probability of each of the question's options, and 1 for the option that happened."""
    labels = tuple(question["options"].split("|"))
    forecasts = np.zeros((len(calls), len(labels)))
    for row, call in zip(forecasts, calls.itertuples(), strict=True):
        if isinstance(call.probabilities, str):
            chances = json.loads(call.probabilities)
        else:
            row[:], chances = (1 - call.confidence) / (len(labels) - 1), {call.answer: call.confidence}
        for word, chance in chances.items():
            if (option := option_named(word, labels, True)) is not None:
                row[option] = chance
    return forecasts, np.arange(len(labels)) == option_named(question["outcome"], labels, True)


def _play(
    players: pd.DataFrame,
    split: Callable[[np.ndarray], ShapleySplit],
    memo: Memo,
    inputs: Callable[[np.ndarray], list[object]],
) -> GameResult:
    """`split` solves the games of some rows of `players`, and `inputs` lists all that it reads of them."""
    member, account = players["member"].to_numpy(), players["account"].to_numpy()
    shape = (account.max(initial=0) + 1, *[member.max(initial=0) + 1] * 2)
    values, errors = np.zeros((2, len(players)))
    sums = pd.DataFrame({"total": np.empty(0), "n": np.empty(0, int)}, np.empty(0, int))

    def solve(rows: np.ndarray) -> np.ndarray:
        solved = split(rows)
        one, other = (member[rows[:, each]] for each in np.triu_indices(rows.shape[1], 1))
        pair = np.ravel_multi_index((account[rows[:, :1]], one, other), shape)
        by_pair = pd.Series(solved.pairs.ravel()).groupby(pair.ravel()).agg(total="sum", n="size")
        return np.concatenate([solved.values, solved.standard_errors, by_pair.reset_index()], axis=None)

    for rows in _batches_by_team_size(players["place"].to_numpy(), member):
        flat = memo.result([*inputs(rows), member[rows], account[rows], shape], partial(solve, rows))
        values[rows], errors[rows] = flat[: 2 * rows.size].reshape(2, *rows.shape)
        pair, total, n = flat[2 * rows.size :].reshape(-1, 3).T
        sums = sums.add(pd.DataFrame({"total": total, "n": n}, pair.astype(int)), fill_value=0)
    keys = dict(
        zip(("account", "one", "other"), np.unravel_index(sums.index.to_numpy(int), shape), strict=True)
    )
    return GameResult(values, errors, sums.assign(**keys).reset_index(drop=True))


def _batches_by_team_size(place: np.ndarray, member: np.ndarray) -> Iterator[np.ndarray]:
    """Yield batches of questions with equally many players, as 2-D arrays of indices into the players.

    Each line of an array is one question, with its players in ascending order.
    """
    sizes = np.bincount(place)[place]
    order = np.argsort(place * (member.max(initial=0) + 1) + member, kind="stable")
    for size in np.unique(sizes):
        rows = order[sizes[order] == size].reshape(-1, size)
        step = max(min(_MOST_PAIRS // size**2, _MOST_COALITIONS >> min(size, _LARGEST_EXACT_TEAM)), 1)
        for first in range(0, len(rows), step):
            yield rows[first : first + step]
