"""The monthly reviews, which are partitioned by month so that any past month can be filled."""

from contextlib import suppress
from datetime import date, datetime, timedelta

import dagster as dg
import pandas as pd

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.results.monthly_reviews import MONTHLY_REVIEWS, end_of, review_of, with_months_replaced
from kobo.warehouse.snapshot import SnapshotDamaged, add_table, open_snapshot
from kobo_assets.assets.table_assets import PUBLISHED_TAG, run_suite, suite_checks
from kobo_assets.metadata import PREVIEW_ROWS, Metadata, schema_metadata, table_value
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.rewinding import open_past
from kobo_assets.runtime.dbt_manifest import compiled_nodes

_NAME = MONTHLY_REVIEWS.name
# The months on offer start here, or with the first published call if that is earlier.
_USUAL_FIRST_MONTH = datetime(2015, 1, 1)
_INSTANT = timedelta(microseconds=1)


def monthly_reviews_of(folder: Folder) -> dg.AssetsDefinition:
    @dg.asset(
        deps=["ledger", "snapshot"],
        description=f"{MONTHLY_REVIEWS.description} Each month is the whole pipeline, run again on the "
        "ledger with its clock set back, and is added to the snapshot. To fill older months, press "
        "Materialize and then Show all partitions.",
        partitions_def=dg.MonthlyPartitionsDefinition(_first_month(folder)),
        backfill_policy=dg.BackfillPolicy.single_run(),
        metadata=schema_metadata(MONTHLY_REVIEWS.columns),
        group_name="publishing",
        kinds={"python", "duckdb"},
        tags={PUBLISHED_TAG: ""},
        check_specs=suite_checks({_NAME: MONTHLY_REVIEWS.suite}),
    )
    def monthly_reviews(
        context: dg.AssetExecutionContext, warehouse: WarehouseResource
    ) -> dg.MaterializeResult:
        if (snapshot := open_snapshot(folder)) is None:
            raise KoboError("Nothing is published yet to add a month to. Run `kobo refresh` first.")
        months, reviews = [date.fromisoformat(key) for key in context.partition_keys], []
        with open_past(warehouse.workspace.session(), warehouse.settings, compiled_nodes(folder)) as past:
            for month in months:
                last_moment, rows = end_of(month) - _INSTANT, MONTHLY_REVIEWS.frame([])
                if past.has_agents_by(last_moment):
                    context.log.info(f"Reviewing {month:%B %Y}.")
                    rows = review_of(month, past.table("agent_report", last_moment), past.loaded_at)
                context.add_asset_metadata(_described(rows), partition_key=month.isoformat())
                reviews.append(rows)
        stored = snapshot.table(_NAME) if _NAME in snapshot.files else MONTHLY_REVIEWS.frame([])
        table = with_months_replaced(stored, months, pd.concat(reviews))
        check = run_suite(_NAME, table, MONTHLY_REVIEWS.suite)
        if not check.passed:
            # Raised, so that Dagster does not count these months as filled.
            raise dg.Failure(f"Nothing was added to {_NAME}: {check.description}.")
        add_table(folder, snapshot, _NAME, table)
        return dg.MaterializeResult(check_results=[check])

    return monthly_reviews


def _first_month(folder: Folder) -> datetime:
    with suppress(SnapshotDamaged):
        if snapshot := open_snapshot(folder):
            first_call = snapshot.table("questions", ["first_call_at"])["first_call_at"].min()
            if first_call < _USUAL_FIRST_MONTH:
                return datetime(first_call.year, first_call.month, 1)
    return _USUAL_FIRST_MONTH


def _described(rows: pd.DataFrame) -> Metadata:
    first = rows.head(PREVIEW_ROWS).drop(columns=["month", "computed_at"])
    types = {each.name: each.sql_type for each in MONTHLY_REVIEWS.columns if each.name in first}
    return {
        "dagster/partition_row_count": len(rows),
        "preview": table_value(types, first.itertuples(index=False)),
        **{f"score of {row.agent}": row.score for row in first.dropna(subset="score").itertuples()},
    }
