"""Calls laid out for pooling: each question's options, and which of them each call chose."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.results.positions import NEUTRAL, places_of, sides_of
from kobo.scoring.pooling import Ballots

# Where no options were listed, the truth may be something that nobody said.
OTHER = "(other)"


@dataclass(frozen=True)
class Poll:
    ballots: Ballots
    # One row for each ballot.
    calls: pd.DataFrame
    # One row for each question. In a two-sided one, the first option is up or yes.
    questions: pd.DataFrame
    labels: np.ndarray


def arrange(calls: pd.DataFrame, questions: pd.DataFrame) -> Poll:
    """Calls that name no answer, or take no side on a market, are left out."""
    place = places_of(calls["question"], questions["question"])
    has_probability = calls["probability"].notna()
    is_listed = (questions["option_count"].astype(float) > 2).to_numpy()[place]
    takes_part = has_probability | (calls["choice"].notna() & (calls["choice"].ne(NEUTRAL) | is_listed))
    # A probability is the chance of yes, whatever answer stands beside it.
    side = np.where(has_probability, np.where(calls["probability"] < 0.5, -1, 1), sides_of(calls["choice"]))
    calls = calls.assign(place=place, side=side, is_direction=calls["choice"].isin(("up", "down")))[
        takes_part
    ]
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
    options = _options(calls.assign(asked=question), questions, is_two_sided, is_market)
    first = np.searchsorted(options["asked"], np.arange(len(asked)))
    option, by_name = first[question] + (calls["side"].to_numpy() < 0) * 1.0, ~is_two_sided[question]
    named = pd.DataFrame(
        {"asked": question[by_name], "key": calls["answer"][by_name].astype("str").str.lower()}
    )
    listed = options[~is_two_sided[options["asked"]]].reset_index()
    option[by_name] = named.merge(listed, how="left")["index"].to_numpy(float)
    if np.isnan(option).any():
        return arrange(calls[~np.isnan(option)], questions)
    ballots = Ballots(question, option.astype(int), np.bincount(options["asked"], minlength=len(asked)))
    return Poll(
        ballots, calls, questions.assign(is_two_sided=is_two_sided), options["label"].to_numpy(object)
    )


def _options(
    calls: pd.DataFrame, questions: pd.DataFrame, is_two_sided: np.ndarray, is_market: np.ndarray
) -> pd.DataFrame:
    listed = questions["options"].astype("str")
    sides = pd.Series(np.where(is_market, "up|down", "yes|no"), dtype="str")
    labels = listed.mask(is_two_sided, sides).dropna().str.split("|").explode()
    is_open = listed.isna().to_numpy() & ~is_two_sided
    said = (
        calls.loc[is_open[calls["asked"]] & calls["answer"].notna()]
        .set_index("asked")["answer"]
        .sort_values()
    )
    every = pd.concat([labels, said, pd.Series(OTHER, np.flatnonzero(is_open))]).astype("str")
    options = pd.DataFrame(
        {"asked": every.index.astype(int), "label": every.array, "key": every.str.lower().array}
    )
    return options.drop_duplicates(["asked", "key"]).sort_values("asked", kind="stable", ignore_index=True)


def true_options(poll: Poll) -> np.ndarray:
    """1 for each option that turned out true and 0 for the rest, or NaN while the question is open."""
    ballots, questions = poll.ballots, poll.questions
    asked, count = ballots.option_question, len(questions)
    outcome = questions["outcome"].astype("str").str.lower().to_numpy(object)
    is_named = pd.Series(poll.labels, dtype="str").str.lower().to_numpy(object) == outcome[asked]
    is_other = (poll.labels == OTHER) & (np.bincount(asked, is_named, count) == 0)[asked]
    truth = np.where(pd.isna(outcome)[asked], np.nan, is_named | is_other)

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
