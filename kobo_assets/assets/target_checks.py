"""Asset checks that warn when a figure misses its target. One with too little data is skipped."""

from collections.abc import Iterator, Sequence

import dagster as dg

from kobo.results.table import Table
from kobo.results.targets import NOT_ENOUGH_DATA, PASS, describe_target
from kobo_assets.resources.warehouse import WarehouseResource


def target_checks(table: Table, checks: Sequence[str], advice: str) -> dg.AssetChecksDefinition:
    """An asset check for each of the named rows of a table that is declared with `target_table`."""
    specs = [dg.AssetCheckSpec(name, asset=table.name, description=advice) for name in checks]

    @dg.multi_asset_check(name=f"{table.name}_targets", specs=specs, can_subset=True)
    def run(
        context: dg.AssetCheckExecutionContext, warehouse: WarehouseResource
    ) -> Iterator[dg.AssetCheckResult]:
        with warehouse.connect() as store:
            rows = store.read(table.name).to_dict("records")
        selected = {key.name for key in context.selected_asset_check_keys}
        for row in rows:
            if row["check"] not in selected or row["status"] == NOT_ENOUGH_DATA:
                continue
            found = describe_target(row)
            if row["status"] != PASS:
                context.log.warning(f"{found} {advice}")
            yield dg.AssetCheckResult(
                check_name=row["check"],
                asset_key=table.name,
                passed=row["status"] == PASS,
                severity=dg.AssetCheckSeverity.WARN,
                description=found,
            )

    return run
