"""Declaring an asset that is a checked and published table.

    @table_asset(plot=plots.elo)
    def elo_ratings(graded_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
        '''The description that Dagster shows.'''
        return elo.elo_ratings(graded_calls, settings)

A parameter names a table to read, or one of `PROVIDED`. The table's suite goes in `expectations.SUITES`.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import dagster as dg
import pandas as pd

from kobo.results.credibility.scorer import SCORER_TABLES
from kobo.results.expectations import SUITES, check_frame, check_table
from kobo.serving.settings_in_force import Standing, read_standings
from kobo.settings import Settings
from kobo.warehouse.passed_checks import PassedChecks
from kobo.warehouse.store import Warehouse
from kobo_assets.assets.metadata import Metadata, plot_metadata, table_metadata
from kobo_assets.resources.warehouse import WarehouseResource

Cadence = Literal["daily", "weekly", "monthly"]
Plot = Callable[[pd.DataFrame, Settings], bytes | None]

# The most frequent refresh that includes an asset. An asset without this tag is in none.
CADENCE_TAG = "kobo/cadence"
PUBLISHED_TAG = "kobo/published"
SUITE_CHECK = "meets_expectations"


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    plot: Plot | None = None


@dataclass(frozen=True)
class Provided:
    reads: Sequence[str]
    value: Callable[[WarehouseResource, Warehouse], object]


def _agents(_: WarehouseResource, warehouse: Warehouse) -> list[str]:
    everyone = "select agent from calls union select agent from review_versions order by agent"
    return warehouse.query(everyone)["agent"].tolist()


def _standings(resource: WarehouseResource, _: Warehouse) -> dict[str, Standing]:
    return read_standings(resource.workspace.ledger())


PROVIDED = {
    "workspace": Provided([], lambda resource, _: resource.workspace),
    "standings": Provided([], _standings),
    "settings": Provided([], lambda resource, _: resource.settings),
    "now": Provided(["run_context"], lambda _, warehouse: warehouse.now()),
    "scorer": Provided(SCORER_TABLES, WarehouseResource.scorer),
    "agents": Provided(["calls", "review_versions"], _agents),
}


def table_asset(
    *, plot: Plot | None = None, cadence: Cadence = "daily"
) -> Callable[[Callable[..., pd.DataFrame]], dg.AssetsDefinition]:
    """The function's name and docstring are the table's, and its module is the group."""

    def declare(compute: Callable[..., pd.DataFrame]) -> dg.AssetsDefinition:
        table = Table(compute.__name__, inspect.getdoc(compute) or "", plot)
        return tables_asset(table, cadence=cadence)(compute)

    return declare


def tables_asset(
    *tables: Table, cadence: Cadence = "daily"
) -> Callable[[Callable[..., pd.DataFrame | Sequence[pd.DataFrame]]], dg.AssetsDefinition]:
    """For a function that returns several tables, in this order."""
    names = [table.name for table in tables]
    if unchecked := [name for name in names if name not in SUITES]:
        raise LookupError(f"Give {', '.join(unchecked)} a suite in kobo.results.expectations.SUITES.")

    def declare(compute: Callable[..., pd.DataFrame | Sequence[pd.DataFrame]]) -> dg.AssetsDefinition:
        parameters = list(inspect.signature(compute).parameters)
        reads = {
            read for name in parameters for read in (PROVIDED[name].reads if name in PROVIDED else [name])
        }
        specs = [
            dg.AssetSpec(
                table.name,
                deps=sorted(reads),
                description=table.description,
                group_name=compute.__module__.rpartition(".")[2],
                kinds={"python", "duckdb"},
                tags={CADENCE_TAG: cadence, PUBLISHED_TAG: ""},
            )
            for table in tables
        ]

        @dg.multi_asset(name=compute.__name__, specs=specs, check_specs=suite_checks(names))
        def asset(warehouse: WarehouseResource) -> Iterator[dg.MaterializeResult]:
            with warehouse.connect() as store:
                marks = PassedChecks(store, warehouse.settings)
                marks.require(reads)
                marks.clear(names)
                frames = compute(*(_argument(name, warehouse, store) for name in parameters))
                plots, written = {}, dict(zip(names, [frames] if len(tables) == 1 else frames, strict=True))
                for table, frame in zip(tables, written.values(), strict=True):
                    # These stay in the snapshot beside newer tables, so they say how old they are.
                    store.write(table.name, frame if cadence == "daily" else _dated(frame, store))
                    if table.plot:
                        plots[table.name] = plot_metadata(table.plot(frame, warehouse.settings))
                results = check_and_mark(store, marks, written, plots)
            yield from results

        return asset

    return declare


def suite_checks(tables: Iterable[str]) -> list[dg.AssetCheckSpec]:
    description = "The table's Great Expectations suite. Nothing is published while it fails."
    return [
        dg.AssetCheckSpec(SUITE_CHECK, asset=name, description=description, blocking=True)
        for name in tables
        if name in SUITES
    ]


def check_and_mark(
    store: Warehouse,
    marks: PassedChecks,
    tables: Mapping[str, pd.DataFrame | None],
    more_metadata: Mapping[str, Metadata],
) -> list[dg.MaterializeResult]:
    """Run the suites of tables that were just written, and mark those that pass.

    One given as None is read back.
    """
    checks = {
        name: [_suite_result(store, name, rows)] if name in SUITES else [] for name, rows in tables.items()
    }
    marks.set(name for name, results in checks.items() if all(result.passed for result in results))
    return [
        dg.MaterializeResult(
            asset_key=name,
            metadata=more_metadata.get(name, {}) | table_metadata(store, name),
            check_results=results,
        )
        for name, results in checks.items()
    ]


def _suite_result(store: Warehouse, table: str, rows: pd.DataFrame | None) -> dg.AssetCheckResult:
    suite = SUITES[table]
    verdict = check_table(store, table) if rows is None else check_frame(rows[suite.columns], suite)
    return dg.AssetCheckResult(
        passed=not verdict.failures,
        asset_key=table,
        check_name=SUITE_CHECK,
        description="; ".join(verdict.failures) or None,
        metadata={"expectations": verdict.expectations, "failed": len(verdict.failures)},
    )


def _argument(name: str, warehouse: WarehouseResource, store: Warehouse) -> Any:
    return PROVIDED[name].value(warehouse, store) if name in PROVIDED else warehouse.read(store, name)


def _dated(frame: pd.DataFrame, store: Warehouse) -> pd.DataFrame:
    return frame.assign(computed_at=pd.Series(store.now(), frame.index, "datetime64[us]"))
