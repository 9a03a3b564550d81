"""Converting rows of graded calls and reviews into the arrays (track records) that `scoring` takes."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.results.grouping import coded, rows_by
from kobo.scoring.credibility.track_records import TAG, Labels, Reviews, TrackRecord
from kobo.scoring.running_sums import FOREVER, MOMENT
from kobo.warehouse.snapshot import Snapshot

_LABELS = ("regime", "variant", *CONTEXT_DIMENSIONS)
_FIGURES = [name for name in TrackRecord.__annotations__ if name != "labels"]
_READ_SINGLY = 12
_NO_ROWS = np.empty(0, int)


def stored_calls(snapshot: Snapshot, **equal_to: str) -> pd.DataFrame:
    """Read from a snapshot the columns of the graded calls that `as_track` needs."""
    texts = ["agent", "tags", *_LABELS]
    return snapshot.arrow("graded_call_versions", [*_FIGURES, *texts], equal_to, texts).to_pandas()


class Tracks:
    """Everyone's graded calls, from which an agent's or a team's track record is cut."""

    def __init__(self, calls: pd.DataFrame) -> None:
        self._whole, self._rows_of = as_track(calls), rows_by(coded(calls["agent"]))

    def of_agent(self, agent: str) -> TrackRecord:
        return self._part([agent])

    def of_team(self, agents: Iterable[str]) -> TrackRecord:
        """The calls of these agents, with no trace of anyone else's agents or kinds of label."""
        part = self._part(agents)
        labels = {name: each for name, each in part.labels.items() if each.codes.max(initial=-1) >= 0}
        agent = Labels(pd.factorize(part.labels["agent"].codes)[0], {})
        return replace(part, labels=labels | {"agent": agent})

    def _part(self, agents: Iterable[str]) -> TrackRecord:
        own = np.sort(np.concatenate([self._rows_of.get((agent,), _NO_ROWS) for agent in agents]))
        # Stored tables are in order of agent, and a slice copies nothing.
        rows = slice(own[0], own[-1] + 1) if len(own) and own[-1] - own[0] == len(own) - 1 else own
        labels = {name: Labels(each.codes[rows], each.code_of) for name, each in self._whole.labels.items()}
        return TrackRecord(**{name: getattr(self._whole, name)[rows] for name in _FIGURES}, labels=labels)


class StoredTracks:
    """Gives any agent's track record from a snapshot. Asked for many, it reads everyone's calls at once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._asked = snapshot, 0

    def __call__(self, agent: str) -> TrackRecord:
        self._asked += 1
        if self._asked > _READ_SINGLY or "everyone" in vars(self):
            return self.everyone.of_agent(agent)
        return as_track(stored_calls(self._snapshot, agent=agent))

    @cached_property
    def everyone(self) -> Tracks:
        return Tracks(stored_calls(self._snapshot))


def as_track(calls: pd.DataFrame) -> TrackRecord:
    return TrackRecord(
        made_at=calls["made_at"].to_numpy(MOMENT),
        resolved_at=calls["resolved_at"].to_numpy(MOMENT),
        counts_from=calls["counts_from"].to_numpy(MOMENT),
        counts_until=_until(calls),
        grade=calls["grade"].to_numpy(float),
        share=calls["share"].to_numpy(float),
        is_doubtful=calls["is_doubtful"].to_numpy(bool),
        question_accuracy=calls["question_accuracy"].to_numpy(float),
        question_calls=calls["question_calls"].to_numpy(float),
        labels={
            # Two agents' names may differ by case alone.
            "agent": Labels(pd.factorize(calls["agent"])[0], {}),
            **{name: _as_labels(calls[name]) for name in _LABELS},
            **{TAG + name: _as_labels(values) for name, values in tag_columns(calls["tags"]).items()},
        },
    )


def tag_columns(tags: pd.Series) -> dict[str, pd.Series]:
    """Split a column of JSON objects into a column for each tag."""
    codes, texts = pd.factorize(tags)
    # The last row serves the calls that have no tag.
    distinct = pd.DataFrame([*map(json.loads, texts), {}], dtype="category")
    return {name: distinct[name].iloc[codes].set_axis(tags.index) for name in sorted(distinct)}


def label_of(context_name: str) -> str:
    """The key in `TrackRecord.labels` of a dimension of context or a tag."""
    return context_name if context_name in CONTEXT_DIMENSIONS else TAG + context_name


def as_reviews(reviews: pd.DataFrame) -> Reviews:
    return Reviews(
        reviewed_at=reviews["reviewed_at"].to_numpy(MOMENT),
        counts_from=reviews["counts_from"].to_numpy(MOMENT),
        counts_until=_until(reviews),
        is_override=(reviews["verdict"] == "overridden").to_numpy(bool),
    )


def _until(rows: pd.DataFrame) -> np.ndarray:
    until = rows["counts_until"].to_numpy(MOMENT)
    return np.where(np.isnat(until), FOREVER, until)


def _as_labels(column: pd.Series) -> Labels:
    if not column.count():
        return Labels(np.broadcast_to(-1, len(column)), {})
    codes, spellings = pd.factorize(column)
    # In order of name, so that one agent's codes rank alike whether or not others were read with them.
    code_of = {name: code for code, name in enumerate(sorted({each.casefold() for each in spellings}))}
    folded = [code_of[spelling.casefold()] for spelling in spellings]
    # A missing value has the code -1, which picks the -1 appended here.
    return Labels(np.array([*folded, -1])[codes], code_of)
