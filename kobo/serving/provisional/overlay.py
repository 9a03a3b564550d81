"""A snapshot with newer grades laid over it, which reads like any other.

dbt's tables are the snapshot's rows about the questions that have not changed, and new rows about the rest.
Every other table is computed by the pipeline's own step when it is first read, or else is the snapshot's.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kobo.results.credibility.scorer import Scorer
from kobo.results.table import Table
from kobo.scoring.memo import NO_MEMO
from kobo.serving.provisional.scores import ChangedScores
from kobo.warehouse.snapshot import Snapshot, narrowed

MARTS = (
    "calls",
    "questions",
    "graded_calls",
    "graded_call_versions",
    "recorded_decisions",
    "review_versions",
)
# The steps of this group learn how to calibrate, pool and route.
_LEARNING = "forecasts"
_GIVEN = ("settings", "now", "scorer", "agents", "memo")


class Step(Protocol):
    """One of the pipeline's steps: a function of tables and of `_GIVEN`, which builds these `tables`."""

    @property
    def compute(self) -> Callable[..., Any]: ...
    @property
    def parameters(self) -> Sequence[str]: ...
    @property
    def tables(self) -> Sequence[Table]: ...


@dataclass(frozen=True)
class Regraded:
    """All that has been graded in memory since a snapshot."""

    # The snapshot's rows about these questions and tasks no longer stand.
    questions: frozenset[str] = frozenset()
    # dbt's tables about them, and the regimes if those have changed.
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    # Something was undone or the settings changed, so nothing that was learned before may be served.
    is_break: bool = False

    def then(self, questions: set[str], tables: Mapping[str, pa.Table], is_break: bool) -> "Regraded":
        """With later grades laid over these."""
        subjects = pa.array(questions, pa.string())
        merged = {
            name: pa.concat_tables([_without(self.tables[name], subjects), rows])
            if name in MARTS and name in self.tables
            else rows
            for name, rows in tables.items()
        }
        return Regraded(self.questions | questions, {**self.tables, **merged}, self.is_break or is_break)


@dataclass
class Learned:
    """The tables of calibration, pooling and routing, which pass from one overlay to the next for a while."""

    # How many questions have been graded anew since they were learned.
    new_questions: int = 0
    tables: dict[str, pa.Table] = field(default_factory=dict)
    # Whether they are the snapshot's own.
    is_published: bool = False


@dataclass(frozen=True, kw_only=True)
class Overlay(Snapshot):
    """`base` is None where there is no snapshot, or none that may be served."""

    base: Snapshot | None
    # Gives the step that builds each table. Loading those takes a moment, and credibility needs none.
    steps: Callable[[], Mapping[str, Step]]
    regraded: Regraded
    learned: Learned
    # Whether the tables that only describe the results, such as the report's, are computed anew.
    computes_all: bool
    _computed: dict[str, pa.Table] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "files", _Names(self))

    @property
    def is_of_an_earlier_release(self) -> bool:
        return False

    @property
    def is_provisional(self) -> bool:
        return True

    @property
    def is_whole(self) -> bool:
        return self.computes_all

    @property
    def regraded_questions(self) -> frozenset[str]:
        return self.regraded.questions

    @cached_property
    def scorer(self) -> Scorer:
        return self._scores.scorer()

    def arrow(
        self,
        name: str,
        columns: Sequence[str] | None,
        equal_to: Mapping[str, object],
        coded: Sequence[str] = (),
    ) -> pa.Table:
        if name in MARTS and self.base:
            return self._merged(self.base, name, columns, equal_to, coded)
        if (rows := self._own(name)) is not None:
            return narrowed(rows, columns, equal_to)
        return (self.base or Snapshot("", self.computed_at, 0, "", self.settings, {})).arrow(
            name, columns, equal_to, coded
        )

    def can_compute(self, name: str) -> bool:
        if name in self.regraded.tables or name == "teams":
            return True
        step = self.steps().get(name)
        return bool(step and all(each in _GIVEN or self.can_compute(each) for each in step.parameters))

    @cached_property
    def _scores(self) -> ChangedScores:
        return ChangedScores(self, self.base, self.regraded.tables, self._subjects, self.computes_all)

    @cached_property
    def _subjects(self) -> pa.Array:
        return pa.array(self.regraded.questions, pa.string())

    def _merged(
        self,
        base: Snapshot,
        name: str,
        columns: Sequence[str] | None,
        equal_to: Mapping[str, object],
        coded: Sequence[str],
    ) -> pa.Table:
        keys = ["question", *["task"] * (name == "review_versions")]
        wanted = columns and list(dict.fromkeys([*columns, *keys]))
        old = _without(base.arrow(name, wanted, equal_to, coded), self._subjects)
        new = narrowed(self.regraded.tables[name], old.column_names, equal_to)
        # Parquet marks a column that happens to have no gap as one that may have none.
        schema = pa.schema([each.with_nullable(True) for each in old.schema])
        return narrowed(pa.concat_tables([old.cast(schema), new.cast(schema)]), columns, {})

    def _own(self, name: str) -> pa.Table | None:
        """The table as it is worked out here, or None if the snapshot's is to be served."""
        if name in self.regraded.tables:
            return self.regraded.tables[name]
        if name == "teams":
            return as_arrow(self._scores.teams)
        if (self.base and name in ("regime_versions", "market_regimes")) or not self.can_compute(name):
            return None
        step = self.steps()[name]
        is_learned = step.compute.__module__.endswith(_LEARNING)
        is_published = self.learned.is_published if is_learned else not self.computes_all
        if is_published and self.base and name in self.base.files:
            return None
        kept = self.learned.tables if is_learned else self._computed
        if name not in kept:
            kept.update(run_step(step, {each: self._argument(each) for each in step.parameters}))
        return kept[name]

    def _argument(self, name: str) -> object:
        if name == "scorer":
            return self.scorer
        if name == "agents":
            return sorted(self.scorer.team_by_agent)
        given = {"settings": self.settings, "now": self.computed_at, "memo": NO_MEMO}
        return given[name] if name in given else self.table(name)


class _Names(Mapping[str, Any]):
    """The names of an overlay's tables. Only a name that the snapshot lacks loads the pipeline's steps."""

    def __init__(self, overlay: Overlay) -> None:
        self._overlay, self._published = overlay, overlay.base.files if overlay.base else {}

    def __getitem__(self, name: str) -> None:
        if name not in self._published and not self._overlay.can_compute(name):
            raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        names = dict.fromkeys([*self._published, *self._overlay.regraded.tables, *self._overlay.steps()])
        return (name for name in names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def run_step(step: Step, arguments: Mapping[str, object]) -> dict[str, pa.Table]:
    built = step.compute(**arguments)
    frames = [built] if isinstance(built, pd.DataFrame) else built
    return {table.name: as_arrow(frame) for table, frame in zip(step.tables, frames, strict=True)}


def as_arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


def _without(rows: pa.Table, subjects: pa.Array) -> pa.Table:
    subject = pc.coalesce(rows["question"], rows["task"]) if "task" in rows.column_names else rows["question"]
    return rows.filter(pc.invert(pc.is_in(subject, subjects)))
