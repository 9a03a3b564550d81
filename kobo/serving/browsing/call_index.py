"""A snapshot's calls and questions in memory, and cutting them by context."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kobo.base.errors import KoboError, nearest_name
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.results.credibility.track_records import tag_columns
from kobo.results.positions import places_of
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.scoring.forecasts.metrics import confidence_bin
from kobo.scoring.running_sums import MOMENT
from kobo.serving.published import Published

# Names and the value that each must have, such as {"domain": "law"}.
Cut = Mapping[str, str]
# Calls can be cut by these too, but a score cannot be asked for in them.
_NOT_CONTEXT = ("symbol", "regime")
_DRAFT_DOMAIN = "task:"
_GRADED_COLUMNS = [
    *("question", "agent", "variant", "made_at", "resolved_at", "grade", "share", "tags", "regime"),
    *("brier", "cost_usd", "latency_seconds", "is_doubtful"),
]


@dataclass(frozen=True)
class CallFilter:
    """Which calls to list. An empty field leaves none out."""

    agent: str = ""
    variant: str = ""
    # A call's state, or else right, wrong or doubtful.
    show: str = ""
    # A bin of the calibration chart.
    confidence_bin: int | None = None


class LabelledRows:
    """Calls, each with its question's place and with the labels by which it can be cut."""

    def __init__(self, rows: pd.DataFrame, questions: pd.DataFrame) -> None:
        self.places = places_of(rows["question"], questions["question"])
        self.rows = rows
        columns = {
            name: questions[name].astype("category").iloc[self.places]
            for name in (*CONTEXT_DIMENSIONS, "symbol")
            if questions[name].count()
        }
        if (rows["regime"] != UNKNOWN_REGIME).any():
            columns["regime"] = rows["regime"]
        columns = columns | tag_columns(rows["tags"])
        self.labels = {name: pd.Categorical(values) for name, values in columns.items()}

    def are_in(self, cut: Cut) -> np.ndarray:
        is_inside = np.ones(len(self.rows), bool)
        for name, value in cut.items():
            if (labels := self.labels.get(name)) is None:
                return np.zeros(len(self.rows), bool)
            matching = np.flatnonzero(labels.categories.astype("str").str.casefold() == value.casefold())
            is_inside &= np.isin(labels.codes, matching)
        return is_inside


class CallIndex:
    """Get it with `published.once(CallIndex)`."""

    def __init__(self, published: Published) -> None:
        self._snapshot = published.snapshot
        self._regimes = published.scorer.regimes
        questions = self._snapshot.table("questions")
        is_draft = questions["domain"].astype("str").str.startswith(_DRAFT_DOMAIN).fillna(False)
        self.questions = questions.assign(is_draft=is_draft, title=_titles(questions, is_draft))

    @cached_property
    def calls(self) -> LabelledRows:
        """Every call in any state, the newest first."""
        rows = self._snapshot.table("calls").sort_values("made_at", ascending=False, kind="stable")
        regimes = self._regimes.at(rows["made_at"].to_numpy(MOMENT))
        return LabelledRows(rows.assign(regime=regimes).reset_index(drop=True), self.questions)

    @cached_property
    def graded(self) -> LabelledRows:
        """One row for each graded question, agent and variant."""
        return LabelledRows(self._snapshot.table("graded_calls", _GRADED_COLUMNS), self.questions)

    @cached_property
    def choices(self) -> dict[str, list[str]]:
        """The values of each name that splits the calls, the commonest first."""
        found = {}
        for name, labels in self.calls.labels.items():
            counts = pd.Series(labels).value_counts()
            counts = counts[(counts > 0) & (counts < len(labels))]
            values = counts.index.astype("str")
            if values := values[~values.str.casefold().duplicated()].tolist():
                found[name] = values
        return found

    def checked(self, cut: Cut) -> Cut:
        for name, value in cut.items():
            if (labels := self.calls.labels.get(name)) is None:
                raise KoboError(
                    f"No call has a context named {name!r}.{nearest_name(name, self.calls.labels)}"
                )
            if not self.calls.are_in({name: value}).any():
                nearest = nearest_name(value, labels.categories.astype("str"))
                raise KoboError(f"No call has {name} {value!r}.{nearest}")
        return cut

    def is_context(self, cut: Cut) -> bool:
        """Whether credibility can be asked for in this cut, as it can in a dimension or a user's own tag."""
        return all(name not in _NOT_CONTEXT or name in self._tag_names for name in cut)

    @cached_property
    def _tag_names(self) -> set[str]:
        return set(tag_columns(self.calls.rows["tags"].drop_duplicates()))

    def find_calls(self, cut: Cut, wanted: CallFilter) -> np.ndarray:
        """The places in `calls` of those that fit."""
        rows, fits = self.calls.rows, self.calls.are_in(cut)
        is_graded = rows["state"] == "graded"
        shown = {
            "right": lambda: is_graded & (rows["grade"] > 0.5),
            "wrong": lambda: is_graded & (rows["grade"] <= 0.5),
            "doubtful": lambda: is_graded & rows["is_doubtful"],
        }
        for name in ("agent", "variant"):
            if value := getattr(wanted, name):
                fits &= (rows[name] == value).to_numpy(bool)
        if wanted.show:
            fits &= shown.get(wanted.show, lambda: rows["state"] == wanted.show)().to_numpy(bool)
        if wanted.confidence_bin is not None:
            stated, bins = rows["confidence"], self._snapshot.settings.metrics.ece_bins
            is_in_bin = confidence_bin(stated.fillna(0).to_numpy(float), bins) == wanted.confidence_bin
            fits &= is_in_bin & stated.notna().to_numpy()
        return np.flatnonzero(fits)

    def calls_at(self, places: np.ndarray) -> pd.DataFrame:
        """These calls, each with its question's title, outcome and unit."""
        asked = self.questions.iloc[self.calls.places[places]]
        return self.calls.rows.iloc[places].assign(
            **{name: asked[name].to_numpy() for name in ("title", "outcome", "unit")}
        )


def _titles(questions: pd.DataFrame, is_draft: pd.Series) -> pd.Series:
    """Each question in words: its own text, or else what can be said of it, or else its id."""
    days = questions["horizon_days"].astype("Int64").astype("str")
    window = ("over " + days + " trading days").replace(
        {"over 0 trading days": "within the day", "over 1 trading days": "over one trading day"}
    )
    since = questions["first_call_at"].astype(MOMENT).astype("str").str[:10]
    on_market = questions["symbol"].astype("str") + " up or down " + window + ", from " + since
    of_draft = "A draft for a " + questions["domain"].astype("str").str.removeprefix(_DRAFT_DOMAIN) + " task"
    titles = questions["text"].astype("str").fillna(of_draft.where(is_draft)).fillna(on_market)
    return titles.fillna(questions["question"])
