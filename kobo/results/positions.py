"""Calls as the games and the report need them: placed on their question, with a confidence and a support."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kobo.records.answer_matching import CHOSEN_ONLY, DIRECTIONS, NEUTRAL, as_choice, signal_word
from kobo.results.credibility.scorer import Scorer
from kobo.settings import AttributionSettings

# Answers that have an opposite, the positive one first.
OPPOSITES = (DIRECTIONS, ("yes", "no"), CHOSEN_ONLY)
SIDES = {choice: side for pair in OPPOSITES for choice, side in zip(pair, (1, -1), strict=True)}
_SIGNALS = ("strong_bull", "bull", NEUTRAL, "bear", "strong_bear")


def places_of(names: pd.Series, among: pd.Series | pd.Index) -> np.ndarray:
    """Each name's row in `among`, or -1."""
    among_texts, texts = (pa.array(each, pa.large_string()) for each in (among, names))
    return pc.index_in(texts, among_texts, skip_nulls=True).fill_null(-1).to_numpy().astype(int)


def sides_of(choices: pd.Series) -> np.ndarray:
    """1 for up, yes and worked, -1 for their opposites, and 0 for any other answer."""
    return _for_each_text(choices, lambda choice: SIDES.get(choice, 0), missing=0)


def choices_of(answers: pd.Series, is_market: pd.Series | bool = False) -> pd.Series:
    """`as_choice` for a whole column: each answer in the one spelling of all that mean the same."""
    codes, distinct = pd.factorize(answers)
    plain, as_signals = ([*(as_choice(each, flag) for each in distinct), None] for flag in (False, True))
    rows = codes % len(plain) + len(plain) * np.asarray(is_market, bool)
    return pd.Series([*plain, *as_signals], dtype="str").iloc[rows].set_axis(answers.index)


def positions(calls: pd.DataFrame, questions: pd.DataFrame, scorer: Scorer) -> pd.DataFrame:
    """`placed` calls, with no confidence missing. `is_even_guess` marks those that nothing is known of."""
    calls = placed(calls, questions)
    confidence = _confidences(calls, scorer)
    is_even_guess = np.isnan(confidence)
    return calls.assign(
        confidence=np.where(is_even_guess, 1 / calls["options"], confidence), is_even_guess=is_even_guess
    )


def placed(calls: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """`calls`, with these columns added.

    place: the question's row. side: see `sides_of`. options: how many answers the question has.
    signal: which of the five market signals the answer is, from strong_bull at 0, or else -1.
    """
    calls = calls.reset_index(drop=True)
    place, side = places_of(calls["question"], questions["question"]), sides_of(calls["choice"])
    # Such a question has two sides, whatever was said. If it lists a third option, "neutral" is an answer.
    is_up_or_down = (
        questions["symbol"].notna() | questions["outcome_choice"].isin(DIRECTIONS) & ~_lists_many(questions)
    ).to_numpy()[place]
    choice = calls["choice"].mask(is_up_or_down & (side > 0), "up").mask(is_up_or_down & (side < 0), "down")
    signal = _for_each_text(calls["answer"], _signal, missing=-1)
    signal[(choice == NEUTRAL).to_numpy()] = _SIGNALS.index(NEUTRAL)
    signal[~choice.isin((*OPPOSITES[0], NEUTRAL)).to_numpy() | _lists_many(questions).to_numpy()[place]] = -1
    options = np.where(is_up_or_down, 2, _option_counts(place, choice, questions)[place])
    return calls.assign(place=place, choice=choice, side=side, signal=signal, options=options)


def support_for(calls: pd.DataFrame, actions: pd.Series, settings: AttributionSettings) -> np.ndarray:
    """Each of these positions' support for the action in the same row."""
    side, signal = sides_of(actions), calls["signal"].to_numpy()
    agrees = (calls["choice"].array == actions.array) | ((side != 0) & (side == calls["side"].to_numpy()))
    by_signal = np.array(settings.signal_support)[np.where(side > 0, signal, -1 - signal)]
    return calls["confidence"].to_numpy() * np.where((signal >= 0) & (side != 0), by_signal, agrees)


def _for_each_text(texts: pd.Series, number: Callable[[str], int], missing: int) -> np.ndarray:
    codes, distinct = pd.factorize(texts)
    return np.array([*map(number, distinct), missing], np.int8)[codes]


def _signal(answer: str) -> int:
    spelled = signal_word(answer)
    return _SIGNALS.index(spelled) if spelled in _SIGNALS else -1


def _lists_many(questions: pd.DataFrame) -> pd.Series:
    return questions["option_count"].astype(float) > 2


def _option_counts(place: np.ndarray, choice: pd.Series, questions: pd.DataFrame) -> np.ndarray:
    """How many answers each question has: those listed, else those given and the outcome, and 2 at least."""
    outcome = questions["outcome_choice"]
    codes, _ = pd.factorize(pd.concat([choice.astype("str"), outcome.mask(outcome.isin(CHOSEN_ONLY))]))
    named = (codes * len(questions) + np.concatenate([place, np.arange(len(questions))]))[codes >= 0]
    distinct = np.bincount(pd.unique(named) % max(len(questions), 1), minlength=len(questions))
    listed = questions["option_count"].to_numpy(float, na_value=np.nan)
    return np.maximum(np.where(np.isnan(listed), distinct, listed), 2)


def _confidences(calls: pd.DataFrame, scorer: Scorer) -> np.ndarray:
    """Each call's confidence. A missing one is the agent's credibility then, or NaN if it was unrated."""
    confidence = calls["confidence"].to_numpy(float, copy=True)
    missing = np.flatnonzero(np.isnan(confidence))
    # Rounded, since a sampled Shapley value is seeded from these, and must not hang on their last digits.
    confidence[missing] = scorer.just_before(calls[["agent", "made_at"]].iloc[missing]).round(10)
    return confidence
