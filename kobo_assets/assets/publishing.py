"""The snapshot that everyone reads, and its record in MLflow."""

from collections.abc import Iterable

import dagster as dg

from kobo.base.errors import KoboError
from kobo.results.missing_inputs import not_computed_yet, what_is_missing
from kobo.results.monthly_reviews import MONTHLY_REVIEWS
from kobo.tracking.refresh_log import log_refresh
from kobo.warehouse.passed_checks import PUBLISHED, PassedChecks
from kobo.warehouse.snapshot import open_snapshot, publish
from kobo_assets.assets.table_assets import CADENCE_TAG, PUBLISHED_TAG
from kobo_assets.metadata import PREVIEW_ROWS, rows_metadata
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.runtime.addresses import address_of


def snapshot_of(assets: Iterable[dg.AssetsDefinition]) -> dg.AssetsDefinition:
    """The asset that publishes every table among these that is tagged for it."""
    specs = [spec for asset in assets for spec in asset.specs if PUBLISHED_TAG in spec.tags]
    tables = sorted(spec.key.path[-1] for spec in specs)
    daily = {spec.key.path[-1] for spec in specs if spec.tags[CADENCE_TAG] == "daily"}

    # Those after the tables are read to say what data is missing.
    @dg.asset(
        deps=[*tables, "raw_market_values", "raw_prices", "symbol_listings", "trading_hours", "run_context"],
        group_name="publishing",
        kinds={"parquet"},
        tags={CADENCE_TAG: "daily"},
    )
    def snapshot(context: dg.AssetExecutionContext, warehouse: WarehouseResource) -> dg.MaterializeResult:
        """The result tables, published together once all have passed their checks."""
        with warehouse.connect() as store:
            passed = PassedChecks(store, warehouse.settings)
            passed.require(daily, may_be_older=set(tables) - daily)
            missing = what_is_missing(store)
            # The reviews are never in the warehouse, so the last snapshot's are carried over.
            counts = publish(store, warehouse.folder, [*tables, MONTHLY_REVIEWS.name], warehouse.settings)
            passed.set([PUBLISHED])
        missing += not_computed_yet([name for name in tables if name not in counts])
        for note in missing:
            context.log.warning(note)
        metadata = rows_metadata(sum(counts.values()), ["table", "rows"], counts.items())
        return dg.MaterializeResult(metadata=metadata | {"missing": " ".join(missing) or "Nothing."})

    return snapshot


@dg.asset(deps=["ledger", "snapshot"], group_name="publishing", kinds={"mlflow"}, tags={CADENCE_TAG: "daily"})
def mlflow_run(context: dg.AssetExecutionContext, warehouse: WarehouseResource) -> dg.MaterializeResult:
    """The snapshot's settings and metrics, as a run of MLflow's `refresh` experiment."""
    snapshot = open_snapshot(warehouse.folder)
    if snapshot is None:
        raise KoboError("There is no snapshot to record yet. Run `kobo refresh`.")
    tags = {"dagster.run_id": context.run.run_id, "dagster.job": context.job_name}
    run = log_refresh(warehouse.folder, snapshot, tags)
    metadata = rows_metadata(len(run.metrics), ["metric", "value"], [*run.metrics.items()][:PREVIEW_ROWS])
    link = dg.MetadataValue.url(run.link(address_of(warehouse.folder, "MLflow")))
    return dg.MaterializeResult(metadata=metadata | {"mlflow_run": link, "mlflow_run_id": run.run_id})
