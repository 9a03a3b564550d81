"""The ledger, the audit of its chain, and its records as they are copied into the warehouse."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import dagster as dg

from kobo.base.errors import KoboError
from kobo.ledger.verify import verify_workspace
from kobo.memory.index.background_indexing import start_indexing
from kobo.results.raw_checks import RAW_SUITES
from kobo.results.table import Highlights
from kobo.warehouse.loading import load_ledger
from kobo.warehouse.passed_checks import PassedChecks
from kobo.warehouse.raw_columns import RAW_TABLES
from kobo.warehouse.reuse import reuse_or_rebuild
from kobo.warehouse.store import Warehouse
from kobo_assets.assets.table_assets import CADENCE_TAG, mark_passed, run_suite, suite_checks
from kobo_assets.metadata import PREVIEW_ROWS, rows_metadata, schema_metadata, table_metadata
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.dbt_manifest import dbt_target

_PROBLEMS_SHOWN = 5
_NEWEST_FIRST = Highlights(order="rowid desc")


class LoadConfig(dg.Config):
    # Delete the warehouse first, and read the whole ledger again.
    rebuild: bool = False


@dg.asset(
    deps=["fred_series", "fetched_prices", "inbox_imports"],
    group_name="sources",
    kinds={"sqlite"},
    tags={CADENCE_TAG: "daily"},
)
def ledger(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The only source of truth: every question, call, outcome, review, document and promotion.

    `kobo import`, Python and the API write to it. So do council_decisions, regime_questions, task_drafts,
    post_mortems, tuning_runs and refits, whose edges are not drawn because they would close a loop.
    """
    with workspace.ledger().read() as reader:
        head = reader.head()
        latest = reader.entries(after=head.id - PREVIEW_ROWS) if head else []
    rows = [(each.id, each.recorded_at, each.action, ", ".join(each.details["kinds"])) for each in latest]
    metadata = rows_metadata(head.next_row - 1 if head else 0, ["entry", "at", "action", "of"], rows[::-1])
    return dg.MaterializeResult(metadata=metadata | {"entries": head.id if head else 0})


@dg.asset(
    deps=["ledger"],
    group_name="sources",
    kinds={"sqlite"},
    tags={CADENCE_TAG: "monthly"},
    check_specs=[
        dg.AssetCheckSpec(
            "is_intact",
            asset="audit_chain",
            description="Every row and entry matches its hash.",
            blocking=True,
        )
    ],
)
def audit_chain(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Every row and entry of the ledger, checked against its hash before the warehouse is rebuilt."""
    found = verify_workspace(workspace.folder)
    summary = [[found.entries, found.rows, found.head_hash]]
    problems = " ".join(found.problems[:_PROBLEMS_SHOWN]) or None
    return dg.MaterializeResult(
        metadata=rows_metadata(found.entries, ["entries", "rows", "head_hash"], summary),
        check_results=[dg.AssetCheckResult(passed=found.is_intact, description=problems)],
    )


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            name,
            # One step writes every raw table, so the audit holds back all of them.
            deps=["ledger", "audit_chain"] if name == "run_context" else ["ledger"],
            description=table.description,
            metadata=schema_metadata(table.columns),
            group_name="raw_tables",
            kinds={"sqlite", "duckdb"},
            tags={CADENCE_TAG: "daily"},
        )
        for name, table in RAW_TABLES.items()
    ],
    check_specs=suite_checks(RAW_SUITES),
)
def raw_tables(config: LoadConfig, warehouse: WarehouseResource) -> Iterator[dg.MaterializeResult]:
    # Opened first, so that a lost ledger stops the step while the warehouse still stands.
    records = warehouse.workspace.ledger()
    folder, settings = warehouse.folder, warehouse.settings
    # A damaged index must not stop the scores.
    with suppress(KoboError):
        start_indexing(folder, records)
    models = dbt_target(folder).name

    def load(store: Warehouse) -> list[dg.MaterializeResult]:
        passed = PassedChecks(store, settings)
        passed.clear(RAW_TABLES)
        loaded = load_ledger(records, store, settings, models)
        checks: dict[str, list[dg.AssetCheckResult]] = {name: [] for name in RAW_TABLES}
        for name, suite in RAW_SUITES.items():
            checks[name].append(run_suite(name, store.read(name, *suite.columns), suite))
        shown = {name: table_metadata(store, name, _NEWEST_FIRST, settings) for name in RAW_TABLES}
        shown["run_context"] |= asdict(loaded)
        return mark_passed(passed, checks, shown)

    yield from reuse_or_rebuild(
        folder, warehouse.connect, load, settings, models, must_rebuild=config.rebuild
    )
