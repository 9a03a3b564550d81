"""The ledger's records, copied into the warehouse, and the audit of their chain."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import dagster as dg

from kobo.base.errors import KoboError
from kobo.ledger.verify import verify_workspace
from kobo.memory.index.background_indexing import start_indexing
from kobo.records.ledger_schema import WAREHOUSE_TYPES
from kobo.results.raw_checks import RAW_SUITES
from kobo.warehouse.loading import load_ledger, raw_table
from kobo.warehouse.passed_checks import PassedChecks
from kobo.warehouse.reuse import reuse_or_rebuild
from kobo.warehouse.store import Warehouse
from kobo_assets.assets.table_assets import CADENCE_TAG, mark_and_describe, run_suite, suite_checks
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.dbt_manifest import dbt_target

_PROBLEMS_SHOWN = 5
_DESCRIPTIONS = {
    "run_context": "One row: the moment and the ledger entry that this refresh computes for.",
    "raw_imports": "The ledger entries that were imports of files.",
    "answer_spellings": "Each answer and outcome as it was written, and the spelling that it is graded by.",
    "option_lists": "Each list of options, with the kind of question that it implies.",
    "question_aliases": "Ids of market questions that are also stored under an earlier id, which they go by.",
    **{
        raw_table(kind): f"Every standing version of each {kind.name.replace('_', ' ')} in the ledger."
        for kind in WAREHOUSE_TYPES.values()
    },
}
# One step writes every raw table, so each of these dependencies holds back all of them.
_AFTER = {
    "run_context": ["audit_chain"],
    "raw_market_values": ["fred_series"],
    "raw_prices": ["fetched_prices"],
}


class LoadConfig(dg.Config):
    # Delete the warehouse first, and read the whole ledger again.
    rebuild: bool = False


@dg.asset(
    group_name="ledger",
    kinds={"sqlite"},
    tags={CADENCE_TAG: "monthly"},
    check_specs=[dg.AssetCheckSpec("is_intact", asset="audit_chain", blocking=True)],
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
            deps=_AFTER.get(name),
            description=description,
            group_name="ledger",
            kinds={"sqlite", "duckdb"},
            tags={CADENCE_TAG: "daily"},
        )
        for name, description in _DESCRIPTIONS.items()
    ],
    check_specs=suite_checks(RAW_SUITES),
)
def raw_tables(config: LoadConfig, warehouse: WarehouseResource) -> Iterator[dg.MaterializeResult]:
    # Opened first, so that a lost ledger stops the step while the warehouse still stands.
    # Opened first, so that a lost ledger stops the step while the warehouse still stands.
    ledger = warehouse.workspace.ledger()
    folder, settings = warehouse.folder, warehouse.settings
    # A damaged index must not stop the scores.
    with suppress(KoboError):
        start_indexing(folder, ledger)
    models = dbt_target(folder).name

    def load(store: Warehouse) -> list[dg.MaterializeResult]:
        passed = PassedChecks(store, settings)
        passed.clear(_DESCRIPTIONS)
        loaded = load_ledger(ledger, store, settings, models)
        checks: dict[str, list[dg.AssetCheckResult]] = {name: [] for name in _DESCRIPTIONS}
        for name, suite in RAW_SUITES.items():
            checks[name].append(run_suite(name, store.read(name, *suite.columns), suite))
        return mark_and_describe(store, passed, checks, {"run_context": asdict(loaded)})

    yield from reuse_or_rebuild(
        folder, warehouse.connect, load, settings, models, must_rebuild=config.rebuild
    )
