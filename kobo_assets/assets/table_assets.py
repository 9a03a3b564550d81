"""The Dagster asset of each result table, with the blocking check that runs its suite."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import dagster as dg
import pandas as pd

from kobo.results.expectations import Suite, check_frame
from kobo.warehouse.passed_checks import PassedChecks
from kobo.warehouse.store import Warehouse
from kobo_assets.metadata import Metadata, plot_metadata, schema_metadata, table_metadata
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.table_steps import Inputs, TableStep

# The most frequent refresh that includes an asset. An asset without this tag is in none.
CADENCE_TAG = "kobo/cadence"
PUBLISHED_TAG = "kobo/published"
SUITE_CHECK = "meets_expectations"


def asset_of(step: TableStep) -> dg.AssetsDefinition:
    """The asset that runs a step, checks its tables, and attaches their previews and plots."""
    suites = {table.name: table.suite for table in step.tables}
    specs = [
        dg.AssetSpec(
            table.name,
            deps=sorted(step.reads),
            description=table.description,
            metadata=schema_metadata(table),
            group_name=step.compute.__module__.rpartition(".")[2],
            kinds={"python", "duckdb"},
            tags={CADENCE_TAG: step.cadence} | ({PUBLISHED_TAG: ""} if step.is_published else {}),
        )
        for table in step.stored_tables
    ]

    @dg.multi_asset(name=step.compute.__name__, specs=specs, check_specs=suite_checks(suites))
    def asset(warehouse: WarehouseResource) -> Iterator[dg.MaterializeResult]:
        settings = warehouse.settings
        with warehouse.connect() as store:
            passed = PassedChecks(store, settings)
            passed.require(step.reads)
            passed.clear(suites)
            read, scorer = partial(warehouse.read, store), partial(warehouse.scorer, store)
            frames = step.run(Inputs(store, warehouse.workspace.session(), settings, read, scorer))
            plots = {name: plot_metadata(plot(frames[name], settings)) for name, plot in step.plots.items()}
            checks = {name: [run_suite(name, frames[name], suite)] for name, suite in suites.items()}
            results = mark_and_describe(store, passed, checks, plots)
        yield from results

    return asset


def suite_checks(tables: Iterable[str]) -> list[dg.AssetCheckSpec]:
    description = "The table's Great Expectations suite. Nothing is published while it fails."
    return [
        dg.AssetCheckSpec(SUITE_CHECK, asset=name, description=description, blocking=True) for name in tables
    ]


def run_suite(table: str, rows: pd.DataFrame, suite: Suite) -> dg.AssetCheckResult:
    result = check_frame(rows[suite.columns], suite)
    return dg.AssetCheckResult(
        passed=not result.failures,
        asset_key=table,
        check_name=SUITE_CHECK,
        description="; ".join(result.failures) or None,
        metadata={"expectations": result.expectations, "failed": len(result.failures)},
    )


def mark_and_describe(
    store: Warehouse,
    passed: PassedChecks,
    checks: Mapping[str, list[dg.AssetCheckResult]],
    more_metadata: Mapping[str, Metadata],
) -> list[dg.MaterializeResult]:
    """Mark the tables whose checks all passed, and return each table's materialisation."""
    passed.set(name for name, results in checks.items() if all(result.passed for result in results))
    return [
        dg.MaterializeResult(
            asset_key=name,
            metadata=more_metadata.get(name, {}) | table_metadata(store, name),
            check_results=results,
        )
        for name, results in checks.items()
    ]
