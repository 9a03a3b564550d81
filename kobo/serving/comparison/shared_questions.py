"""Lining up two sides' results on the questions that both answered."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.base.errors import KoboError, nearest_name
from kobo.base.plurals_and_lists import counted, listed
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.results.credibility.track_records import tag_columns
from kobo.results.numbers.forecasts import LOSS_COLUMNS
from kobo.results.verdicts.attempts import NO_VARIANT, attempts
from kobo.results.verdicts.periods import periods_today
from kobo.serving.comparison.sides import Side
from kobo.serving.published import Published
from kobo.settings import ReportSettings

_OF_VARIANTS = {
    "made_at": "min",
    "is_undated": "all",
    "is_doubtful": "any",
    "tags": "first",
    **dict.fromkeys(("grade", "brier", "failed", "cost_usd", "latency_seconds", *LOSS_COLUMNS), "mean"),
    "is_number": "first",
    "has_probability": "any",
    "lacks_probability": "any",
}


class AllAttempts:
    """Everyone's `attempts` in a snapshot, their questions, and the variants that each agent has."""

    def __init__(self, published: Published) -> None:
        if published.snapshot.is_of_an_earlier_release:
            raise KoboError("Results from an earlier release cannot be compared. Run `kobo refresh` first.")
        calls, self.questions = published.snapshot.table("calls"), published.snapshot.table("questions")
        self.rows = attempts(calls, self.questions)
        names = calls[["agent", "variant"]].drop_duplicates().fillna(NO_VARIANT)
        self.variants = {str(agent): frozenset(each) for agent, each in names.groupby("agent")["variant"]}


@dataclass(frozen=True)
class SharedQuestions:
    """Each frame has a row for each shared question, in one order. Periods are numbered in order of time."""

    a: pd.DataFrame
    b: pd.DataFrame
    questions: pd.DataFrame
    contexts: pd.DataFrame
    periods: np.ndarray
    # How many questions only a answered, and only b, in any context.
    unshared: tuple[int, int]

    def within(self, context: Mapping[str, str]) -> "SharedQuestions":
        """Only the questions that have every one of these values, in any case."""
        shared = self
        for name, value in context.items():
            shared = shared._only(shared._has(name, value))
        return shared

    def _has(self, name: str, value: str) -> np.ndarray:
        if name not in self.contexts:
            names = list(self.contexts)
            choices = f"{nearest_name(name, names)} They have: {listed(names)}." if names else ""
            raise KoboError(f"No question that both answered has any {name!r}, the same for both.{choices}")
        is_kept = (self.contexts[name].str.casefold() == value.casefold()).to_numpy(bool)
        if not is_kept.any():
            values = sorted(self.contexts[name].dropna().unique())
            choices = f"{nearest_name(value, values)} They have: {listed(values, 20)}." if values else ""
            raise KoboError(f"No question that both answered has {name}={value}.{choices}")
        return is_kept

    def _only(self, is_kept: np.ndarray) -> "SharedQuestions":
        parts = (self.a, self.b, self.questions, self.contexts)
        a, b, questions, contexts = (frame[is_kept] for frame in parts)
        return SharedQuestions(a, b, questions, contexts, self.periods[is_kept], self.unshared)


def shared_questions(everyone: AllAttempts, a: Side, b: Side, rules: ReportSettings) -> SharedQuestions:
    of_a, of_b = _results_of(a, everyone.rows), _results_of(b, everyone.rows)
    places = of_a.index.intersection(of_b.index).sort_values()
    if places.empty:
        raise KoboError(
            f"{a.name} and {b.name} share no graded question: {a.name} has {counted(len(of_a), 'result')} "
            f"and {b.name} has {len(of_b):,}. Give both the same questions, under the same ids."
        )
    unshared = (len(of_a) - len(places), len(of_b) - len(places))
    of_a, of_b, questions = of_a.loc[places], of_b.loc[places], everyone.questions.iloc[places]
    # One side may have been run in one go on questions that the other met day by day. Luck is then shared
    # within those days, so the coarser grouping stands.
    periods = min(
        (_periods_in_order(rows, everyone.questions, rules) for rows in (of_a, of_b)),
        key=lambda each: (each.max(), each.tobytes()),
    )
    contexts = _contexts(questions, of_a["tags"], of_b["tags"])
    return SharedQuestions(of_a, of_b, questions, contexts, periods, unshared)


def _results_of(side: Side, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each question, by place. Several variants on a question count as their mean."""
    rows = rows[(rows["agent"] == side.agent) & rows["variant"].isin(side.variants)]
    is_answered = rows["failed"] < 1
    rows = rows.assign(
        has_probability=is_answered & rows["brier"].notna(),
        lacks_probability=is_answered & rows["brier"].isna(),
    )
    return rows.groupby("place").agg(_OF_VARIANTS)


def _periods_in_order(rows: pd.DataFrame, questions: pd.DataFrame, rules: ReportSettings) -> np.ndarray:
    periods = periods_today(rows.reset_index(), questions, rules)
    by_time = np.argsort(rows["made_at"].to_numpy(), kind="stable")
    return pd.factorize(periods[by_time])[0][np.argsort(by_time)]


def _contexts(questions: pd.DataFrame, tags_of_a: pd.Series, tags_of_b: pd.Series) -> pd.DataFrame:
    """A column for each dimension and tag. Where the sides' tags differ, the question has neither."""
    columns = {name: questions[name].set_axis(tags_of_a.index) for name in CONTEXT_DIMENSIONS}
    of_a, of_b = (
        pd.DataFrame(tag_columns(tags), tags.index).astype("str") for tags in (tags_of_a, tags_of_b)
    )
    for name in sorted({*of_a, *of_b}):
        first, second = of_a.get(name, of_b.get(name)), of_b.get(name, of_a.get(name))
        first, second = first.fillna(second), second.fillna(first)
        columns[name] = first.where(first.str.casefold() == second.str.casefold())
    return pd.DataFrame(columns).dropna(axis="columns", how="all").astype("str")
