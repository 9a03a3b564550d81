"""Asset checks that warn when a figure misses its target. One that has no figure is skipped."""

from collections.abc import Iterator, Mapping

import dagster as dg
import pandas as pd

from kobo.evals import work_metrics
from kobo.evals.tables import EVAL_TARGETS
from kobo.results.table import Table
from kobo.results.targets import FAIL, describe_target
from kobo_assets.resources.warehouse import WarehouseResource

_SHOWN = ("status", "value", "low", "high", "limit", "n")


def target_checks(table: Table, rules: Mapping[str, str], advice: str) -> dg.AssetChecksDefinition:
    """An asset check for each of the named rows of a table that is declared with `target_table`.

    `rules` has each row's target in words, such as "at most 0.05".
    """
    specs = [
        dg.AssetCheckSpec(
            name,
            asset=table.name,
            description=f"{name} is {rule}. This warns only once the data show that it is not. {advice}",
        )
        for name, rule in rules.items()
    ]

    @dg.multi_asset_check(name=f"{table.name}_targets", specs=specs, can_subset=True)
    def run(
        context: dg.AssetCheckExecutionContext, warehouse: WarehouseResource
    ) -> Iterator[dg.AssetCheckResult]:
        with warehouse.connect() as store:
            rows = store.read(table.name).to_dict("records")
        selected = {key.name for key in context.selected_asset_check_keys}
        for row in rows:
            if row["check"] not in selected or pd.isna(row["value"]):
                continue
            found = describe_target(row)
            if row["status"] == FAIL:
                context.log.warning(f"{found} {advice}")
            yield dg.AssetCheckResult(
                check_name=row["check"],
                asset_key=table.name,
                passed=row["status"] != FAIL,
                severity=dg.AssetCheckSeverity.WARN,
                description=found,
                metadata={name: row[name] for name in _SHOWN if pd.notna(row.get(name))},
            )

    return run


metric_checks = target_checks(
    EVAL_TARGETS, work_metrics.target_rules(), "`kobo show eval_metrics` has each agent's."
)
