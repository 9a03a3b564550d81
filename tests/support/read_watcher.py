"""Noting what each asset reads as it runs: tables of the warehouse, the snapshot, or the ledger."""

from collections import defaultdict

import dagster as dg
import duckdb

from kobo.ledger.store import Ledger
from kobo.warehouse.passed_checks import PassedChecks
from kobo.warehouse.snapshot import Snapshot
from kobo.warehouse.store import Warehouse
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.rewinding import Past


def watch_reads(patch):
    """Gives a mapping, filled as steps run, from each asset's name to the names of what it read."""
    reads, muted = defaultdict(set), []

    def note(names):
        try:
            context = dg.OpExecutionContext.get()
        except dg.DagsterInvariantViolationError:
            return
        if not muted and context.has_assets_def:
            for key in context.selected_asset_keys:
                reads[key.path[0]].update(names())

    def watch(owner, method, names_of):
        original = getattr(owner, method)

        def watched(self, *arguments, **named):
            note(lambda: names_of(*arguments))
            return original(self, *arguments, **named)

        patch.setattr(owner, method, watched)

    def mute(owner, method):
        original = getattr(owner, method)

        def unwatched(*arguments):
            muted.append(method)
            try:
                return original(*arguments)
            finally:
                muted.pop()

        patch.setattr(owner, method, unwatched)

    watch(Warehouse, "query", lambda sql, *_: duckdb.get_table_names(sql.replace("?", "null")))
    watch(Warehouse, "now", lambda: ["run_context"])
    # These two may answer from what an earlier step has read.
    watch(WarehouseResource, "read", lambda _, table: [table])
    watch(
        WarehouseResource, "scorer", lambda _: ["graded_call_versions", "review_versions", "regime_versions"]
    )
    watch(Snapshot, "arrow", lambda *_: ["snapshot"])
    watch(Ledger, "read", lambda: ["ledger"])
    # Marking tables as checked is bookkeeping, and the past has a warehouse of its own, made from the ledger.
    mute(PassedChecks, "_current_basis")
    for method in ("__init__", "has_agents_by", "table"):
        mute(Past, method)
    watch(Past, "__init__", lambda *_: ["ledger"])
    return reads
