"""The Dagster asset of each result table, with the blocking check that runs its suite."""

from collections.abc import Iterator, Mapping
from functools import partial

import dagster as dg
import pandas as pd

from kobo.results.expectations import Suite, check_frame
from kobo.warehouse.passed_checks import PassedChecks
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
            deps=step.upstream,
            description=table.description,
            metadata=schema_metadata(table.columns),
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
            shown = {
                table.name: table_metadata(store, table.name, table.highlights, settings)
                for table in step.tables
            }
            for name, plot in step.plots.items():
                shown[name] |= plot_metadata(plot(frames[name], settings))
            checks = {name: [run_suite(name, frames[name], suite)] for name, suite in suites.items()}
            results = mark_passed(passed, checks, shown)
        yield from results

    return asset


def suite_checks(suites: Mapping[str, Suite]) -> list[dg.AssetCheckSpec]:
    """One check for each table's suite. A check for each rule would add seconds to every refresh."""
    return [
        dg.AssetCheckSpec(
            SUITE_CHECK,
            asset=name,
            description=f"Nothing is published unless {'; '.join(suite.rules)}.",
            blocking=True,
        )
        for name, suite in suites.items()
    ]


def run_suite(table: str, rows: pd.DataFrame, suite: Suite) -> dg.AssetCheckResult:
    result = check_frame(rows[suite.columns], suite)
    return dg.AssetCheckResult(
        passed=not result.failures,
        asset_key=table,
        check_name=SUITE_CHECK,
        description="; ".join(result.failures) or f"Every rule holds for all {len(rows):,} rows.",
        metadata={
            f"rows that break: {rule}": "not checked" if count is None else count
            for rule, count in result.failing_rows.items()
        },
    )


def mark_passed(
    passed: PassedChecks, checks: Mapping[str, list[dg.AssetCheckResult]], metadata: Mapping[str, Metadata]
) -> list[dg.MaterializeResult]:
    """Mark the tables whose checks all passed, and return each table's materialisation."""
    passed.set(name for name, results in checks.items() if all(result.passed for result in results))
    return [
        dg.MaterializeResult(asset_key=name, metadata=metadata[name], check_results=results)
        for name, results in checks.items()
    ]
