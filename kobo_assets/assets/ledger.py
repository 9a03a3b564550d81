"""The ledger's records, copied into the warehouse, and the audit of their chain."""

from collections.abc import Iterator
from contextlib import suppress

import dagster as dg
import duckdb

from kobo.base.errors import KoboError
from kobo.ledger.verify import verify_workspace
from kobo.memory.index.background_indexing import start_indexing
from kobo.records.record_types import WAREHOUSE_TYPES
from kobo.warehouse.loading import load_ledger, raw_table
from kobo.warehouse.passed_checks import PUBLISHED, PassedChecks
from kobo.warehouse.repair import is_cured_by_rebuilding
from kobo.warehouse.store import delete_warehouse
from kobo_assets.assets.metadata import rows_metadata
from kobo_assets.assets.table_assets import CADENCE_TAG, check_and_mark, suite_checks
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.dbt_manifest import dbt_target

_PROBLEMS_SHOWN = 5
_DESCRIPTIONS = {
    "run_context": "One row: the moment and the ledger entry that this refresh computes for.",
    "raw_imports": "The ledger entries that were imports of files.",
    "answer_spellings": "Each answer and outcome as it was written, and the spelling that it is graded by.",
    "question_aliases": "Ids of market questions that are also stored under an earlier id, which they go by.",
    **{
        raw_table(kind): f"Every standing version of each {kind.name.replace('_', ' ')} in the ledger."
        for kind in WAREHOUSE_TYPES.values()
    },
}
# One step writes every raw table, so these edges make them all wait.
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
    check_specs=suite_checks(_DESCRIPTIONS),
)
def raw_tables(config: LoadConfig, warehouse: WarehouseResource) -> Iterator[dg.MaterializeResult]:
    # Opened first, so that a lost ledger stops the step while the warehouse still stands.
    ledger = warehouse.workspace.ledger()
    # A damaged index must not stop the scores.
    with suppress(KoboError):
        start_indexing(warehouse.folder, ledger)
    try:
        with warehouse.connect() as store:
            # Whatever stopped the last run may lie in the warehouse, so only a published one is built on.
            is_reusable = (
                not config.rebuild
                and PassedChecks(store, warehouse.settings).has(PUBLISHED)
                and store.read("run_context").iloc[0].get("models") == dbt_target(warehouse.folder).name
            )
        results = _load(warehouse) if is_reusable else None
    except duckdb.Error as error:
        if not is_cured_by_rebuilding(error):
            raise
        results = None
    if results is None:
        delete_warehouse(warehouse.folder)
        results = _load(warehouse)
    yield from results


def _load(warehouse: WarehouseResource) -> list[dg.MaterializeResult]:
    with warehouse.connect() as store:
        marks = PassedChecks(store, warehouse.settings)
        marks.clear(_DESCRIPTIONS)
        models = dbt_target(warehouse.folder).name
        loaded = load_ledger(warehouse.workspace.ledger(), store, warehouse.settings, models)
        figures = {"entry_id": loaded.entry_id, "new_rows": loaded.new_rows, "is_rebuilt": loaded.is_rebuilt}
        return check_and_mark(store, marks, dict.fromkeys(_DESCRIPTIONS), {"run_context": figures})
