"""Asset checks that warn when a figure misses its target. One with too little data is skipped."""

from collections.abc import Iterator, Sequence

import dagster as dg

from kobo.results.targets import NOT_ENOUGH_DATA, PASS
from kobo_assets.resources.warehouse import WarehouseResource


def target_checks(table: str, checks: Sequence[str], advice: str) -> dg.AssetChecksDefinition:
    """`table` has a row for each check, with the columns of `targets.TARGET_COLUMNS`."""
    specs = [dg.AssetCheckSpec(name, asset=table, description=advice) for name in checks]

    @dg.multi_asset_check(name=f"{table}_targets", specs=specs, can_subset=True)
    def run(
        context: dg.AssetCheckExecutionContext, warehouse: WarehouseResource
    ) -> Iterator[dg.AssetCheckResult]:
        with warehouse.connect() as store:
            rows = store.read(table).to_dict("records")
        selected = {key.name for key in context.selected_asset_check_keys}
        for row in rows:
            if row["check"] not in selected or row["status"] == NOT_ENOUGH_DATA:
                continue
            found = (
                f"{row['check']} is {row['value']:.3g} over {row['n']:,} cases, and should be "
                f"{row['rule']} {row['limit']:g}."
            )
            if row["status"] != PASS:
                context.log.warning(f"{found} {advice}")
            yield dg.AssetCheckResult(
                check_name=row["check"],
                asset_key=table,
                passed=row["status"] == PASS,
                severity=dg.AssetCheckSeverity.WARN,
                description=found,
            )

    return run
