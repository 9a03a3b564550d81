"""Declaring the asset of a result table, as a step that reads other tables and builds this one.

    @table_asset(elo.ELO_RATINGS)
    def elo_ratings(graded_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
        return elo.elo_ratings(graded_calls, settings)

Each parameter names a table to read, or one of the values in `PROVIDED`. That gives the step its
dependencies. `assets.table_assets` turns every step into a Dagster asset, and the tests run the same steps
without Dagster.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from kobo.results.credibility.scorer import SCORER_TABLES, Scorer
from kobo.results.table import Column, Table
from kobo.scoring.memo import NO_MEMO, Memo
from kobo.scoring.running_sums import MOMENT
from kobo.session import Session
from kobo.settings import Settings
from kobo.warehouse.memos import stored_memo
from kobo.warehouse.store import Warehouse

Cadence = Literal["daily", "weekly", "monthly"]
Compute = Callable[..., pd.DataFrame | Sequence[pd.DataFrame]]
Plot = Callable[[pd.DataFrame, Settings], bytes | None]

# A weekly or monthly table stays in the snapshot beside newer ones, so its rows say how old they are.
_COMPUTED_AT = Column("computed_at", MOMENT, "The moment of the refresh that computed this row.")


@dataclass(frozen=True)
class Inputs:
    """What a run gives to its steps. `read` and `scorer` may return what an earlier step has loaded."""

    store: Warehouse
    session: Session
    settings: Settings
    read: Callable[[str], pd.DataFrame]
    scorer: Callable[[], Scorer]
    # Each step has its own.
    memo: Memo = NO_MEMO


@dataclass(frozen=True)
class Provided:
    """A value that a step may ask for by name, and the tables that it is made from."""

    reads: Sequence[str]
    value: Callable[[Inputs], object]


def _agents(inputs: Inputs) -> list[str]:
    everyone = "select agent from calls union select agent from review_versions order by agent"
    return inputs.store.query(everyone)["agent"].tolist()


PROVIDED = {
    "session": Provided([], lambda inputs: inputs.session),
    "folder": Provided([], lambda inputs: inputs.session.folder),
    "settings": Provided([], lambda inputs: inputs.settings),
    "now": Provided(["run_context"], lambda inputs: inputs.store.now()),
    "scorer": Provided(SCORER_TABLES, lambda inputs: inputs.scorer().with_memo(inputs.memo)),
    "memo": Provided([], lambda inputs: inputs.memo),
    "agents": Provided(["calls", "review_versions"], _agents),
}


@dataclass(frozen=True, eq=False)
class TableStep:
    compute: Compute
    tables: Sequence[Table]
    cadence: Cadence
    # By the name of the table that each one draws.
    plots: Mapping[str, Plot]
    is_published: bool = True

    @property
    def parameters(self) -> list[str]:
        return _parameters(self.compute)

    @property
    def reads(self) -> set[str]:
        """The tables that must be built before this step runs."""
        # `computed_at` comes from the clock of the load.
        asked = [*self.parameters, *([] if self.cadence == "daily" else ["now"])]
        return {table for name in asked for table in (PROVIDED[name].reads if name in PROVIDED else [name])}

    @property
    def upstream(self) -> list[str]:
        """The assets that it reads: its tables, and the ledger if it takes the session."""
        return sorted(self.reads | ({"ledger"} if "session" in self.parameters else set()))

    @property
    def stored_tables(self) -> list[Table]:
        """The tables as they are written, which adds `computed_at` to those that are not built daily."""
        added = [] if self.cadence == "daily" else [_COMPUTED_AT]
        return [replace(table, columns=[*table.columns, *added]) for table in self.tables]

    def run(self, inputs: Inputs) -> dict[str, pd.DataFrame]:
        """Build the tables, write them to the warehouse, and return them by name."""
        with stored_memo(inputs.store, self.compute.__name__) as memo:
            own = replace(inputs, memo=memo)
            built = self.compute(
                *(
                    PROVIDED[name].value(own) if name in PROVIDED else own.read(name)
                    for name in self.parameters
                )
            )
        written = {}
        for table, frame in zip(
            self.tables, [built] if isinstance(built, pd.DataFrame) else built, strict=True
        ):
            table.require_columns(frame)
            written[table.name] = frame if self.cadence == "daily" else _dated(frame, inputs.store)
            inputs.store.write(table.name, written[table.name])
        return written


def table_asset(
    *tables: Table, cadence: Cadence = "daily", plot: Plot | None = None, is_published: bool = True
) -> Callable[[Compute], TableStep]:
    """Declare a function that returns these tables, in this order. Its module is their group in Dagster.

    The first parameter of `plot` names the table that it draws. A table that is not published stays in the
    warehouse and out of the snapshot, as one that holds prompts or drafts must.
    """
    plots = {_parameters(plot)[0]: plot} if plot else {}
    if strays := plots.keys() - {table.name for table in tables}:
        raise ValueError(f"The plot draws {strays.pop()}, which is not a table of this asset.")
    return lambda compute: TableStep(compute, tables, cadence, plots, is_published)


def _parameters(function: Callable[..., object]) -> list[str]:
    return list(inspect.signature(function).parameters)


def _dated(frame: pd.DataFrame, store: Warehouse) -> pd.DataFrame:
    return frame.assign(**{_COMPUTED_AT.name: pd.Series(store.now(), frame.index, MOMENT)})
