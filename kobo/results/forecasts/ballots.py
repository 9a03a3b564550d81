"""Calls laid out for pooling: each question's options, and which of them each call chose."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from kobo.records.answer_matching import DIRECTIONS, NEUTRAL, NO, YES
from kobo.results.positions import choices_of, places_of, sides_of
from kobo.results.variants import parts_of_a_voice
from kobo.scoring.forecasts.pooling import Ballots

# Where no options were listed, the truth may be something that nobody said.
OTHER = "(other)"


@dataclass(frozen=True)
class Poll:
    ballots: Ballots
    # One row for each ballot, which is all that one agent said for one option. `part` is its part of a voice.
    calls: pd.DataFrame
    # One row for each question. In a two-sided one, the first option is up or yes.
    questions: pd.DataFrame
    labels: np.ndarray


def arrange(calls: pd.DataFrame, questions: pd.DataFrame) -> Poll:
    """Lay calls out as a poll, leaving out those that name no answer or take no side on a market."""
    # The graded `choice` may have been read in the light of the outcome, which a forecast must not know.
    calls = calls.assign(choice=choices_of(calls["answer"], calls["is_market"]))
    place = places_of(calls["question"], questions["question"])
    has_probability = calls["probability"].notna()
    is_listed = (questions["option_count"].astype(float) > 2).to_numpy()[place]
    takes_no_side = calls["choice"].eq(NEUTRAL) & calls["is_market"] & ~is_listed
    takes_part = has_probability | (calls["choice"].notna() & ~takes_no_side)
    # A probability is the chance of yes, whatever answer stands beside it.
    side = np.where(has_probability, np.where(calls["probability"] < 0.5, -1, 1), sides_of(calls["choice"]))
    calls = calls.assign(place=place, side=side, is_direction=calls["choice"].isin(DIRECTIONS))[takes_part]
    calls = calls.sort_values(["place", "agent"], ignore_index=True)
    question, asked = pd.factorize(calls["place"])
    questions = questions.iloc[asked].reset_index(drop=True)

    def anywhere(flags: pd.Series) -> np.ndarray:
        return np.bincount(question, flags, len(asked)) > 0

    is_many = (questions["option_count"].astype(float) > 2).to_numpy() & ~anywhere(
        calls["probability"].notna()
    )
    is_two_sided = ~anywhere(calls["side"] == 0) & ~is_many
    is_market = questions["symbol"].notna().to_numpy() | anywhere(calls["is_direction"])
    calls = calls.assign(asked=question)
    options = _options(calls, questions, is_two_sided, is_market)
    first = np.searchsorted(options["asked"], np.arange(len(asked)))
    option, by_name = first[question] + (calls["side"].to_numpy() < 0) * 1.0, ~is_two_sided[question]
    option[by_name] = _named_options(
        options, question[by_name], calls["answer"][by_name], calls["is_market"][by_name]
    )
    if np.isnan(option).any():
        return arrange(calls[~np.isnan(option)], questions)
    calls = _one_for_each_option(calls.assign(option=option.astype(int), part=parts_of_a_voice(calls)))
    ballots = Ballots(
        calls["asked"].to_numpy(),
        calls["option"].to_numpy(),
        np.bincount(options["asked"], minlength=len(asked)),
    )
    return Poll(
        ballots, calls, questions.assign(is_two_sided=is_two_sided), options["label"].to_numpy(object)
    )


def _one_for_each_option(calls: pd.DataFrame) -> pd.DataFrame:
    """Merge an agent's samples and variants that agree into one ballot, which keeps pooling quick."""
    if (calls["part"] == 1).all():
        return calls
    keys = [calls["option"], calls["agent"]]

    def total(values: pd.Series) -> pd.Series:
        return values.groupby(keys).transform("sum")

    means = {
        name: total(calls[name] * calls["part"]) / total(calls[name].notna() * calls["part"])
        for name in ("confidence", "grade")
        if name in calls
    }
    return calls.assign(**means, part=total(calls["part"])).drop_duplicates(
        ["option", "agent"], ignore_index=True
    )


def _options(
    calls: pd.DataFrame, questions: pd.DataFrame, is_two_sided: np.ndarray, is_market: np.ndarray
) -> pd.DataFrame:
    """Each question's options in order: its two sides, or those listed, or else whatever was said."""
    listed = questions["options"].astype("str")
    sides = pd.Series(np.where(is_market, "up|down", "yes|no"), dtype="str")
    labels = listed.mask(is_two_sided, sides).dropna().str.split("|").explode()
    is_open = listed.isna().to_numpy() & ~is_two_sided
    said = calls[is_open[calls["asked"]] & calls["answer"].notna()]
    said = _plainest(said.assign(choice=choices_of(said["answer"]))).sort_values("answer")
    every = pd.concat([labels, said.set_index("asked")["answer"], pd.Series(OTHER, np.flatnonzero(is_open))])
    options = pd.DataFrame({"asked": every.index.astype(int), "label": every.astype("str").array})
    options = options.sort_values("asked", kind="stable", ignore_index=True)

    # With no symbol, a side goes by the word that the agents used for it.
    has_own_words = (is_two_sided & questions["symbol"].isna().to_numpy())[calls["asked"]]
    words = _plainest(calls[has_own_words & calls["probability"].isna() & ~calls["choice"].isin((YES, NO))])
    rows = np.searchsorted(options["asked"], words["asked"]) + (words["side"].to_numpy() < 0)
    options.loc[rows, "label"] = words["answer"].array
    return options


def _plainest(calls: pd.DataFrame) -> pd.DataFrame:
    """One call for each answer to each question: the one that spells it shortest."""
    calls = calls[["asked", "answer", "choice", "side"]].sort_values("answer")
    shortest_first = np.argsort(calls["answer"].astype("str").str.len().to_numpy(), kind="stable")
    return calls.iloc[shortest_first].drop_duplicates(["asked", "choice"])


def _named_options(
    options: pd.DataFrame, asked: np.ndarray, answers: pd.Series, is_direction: pd.Series
) -> np.ndarray:
    """The row of `options` that each answer names, or NaN. It is `option_for`, for whole columns."""
    rows, answers = np.full(len(asked), np.nan), answers.astype("str")
    by_direction = partial(choices_of, is_market=True)
    for key in (lambda texts: texts.str.lower(), choices_of, by_direction):
        may_match = answers.notna().to_numpy() & (is_direction.to_numpy() | (key is not by_direction))
        if (left := np.isnan(rows) & may_match).any():
            keys = options.assign(key=key(options["label"]).mask(options["label"] == OTHER)).reset_index()
            named = pd.DataFrame({"asked": asked[left], "key": key(answers[left]).array})
            keys = keys.dropna(subset="key").drop_duplicates(["asked", "key"])
            rows[left] = named.merge(keys, how="left")["index"].to_numpy(float)
    return rows


def true_options(poll: Poll) -> np.ndarray:
    """1 for each option that turned out true and 0 for the rest, or NaN while the question is open."""
    ballots, questions = poll.ballots, poll.questions
    asked, count = ballots.option_question, len(questions)
    outcome = questions["outcome"].mask(questions["is_two_sided"])
    options = pd.DataFrame({"asked": asked, "label": pd.Series(poll.labels, dtype="str")})
    is_named = _named_options(
        options, np.arange(count), outcome, questions["outcome_choice"].isin(DIRECTIONS)
    )[asked] == np.arange(len(asked))
    is_other = (poll.labels == OTHER) & (np.bincount(asked, is_named, count) == 0)[asked]
    truth = np.where(outcome.isna().to_numpy()[asked], np.nan, is_named | is_other)

    # With two sides the grades tell the outcome, even where none was recorded.
    calls = poll.calls.assign(asked=ballots.question)[poll.calls["grade"].isin((0, 1))]
    rose = (
        (calls["grade"] == (calls["side"] > 0))
        .groupby(calls["asked"])
        .mean()
        .reindex(range(count))
        .to_numpy(float)
    )
    is_first = np.diff(asked, prepend=-1) > 0
    truth = np.where(
        questions["is_two_sided"].to_numpy()[asked], np.where(is_first, rose[asked], 1 - rose[asked]), truth
    )
    is_graded = np.bincount(ballots.question, poll.calls["grade"].notna(), count) > 0
    return np.where((is_graded & (np.bincount(asked, truth, count) > 0))[asked], truth, np.nan)
