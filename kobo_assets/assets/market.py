"""Market data and the regimes that it implies."""

import os
from datetime import datetime

import dagster as dg
import pandas as pd

from kobo.base.folder import DEMO
from kobo.importers.feeds.fred import fetch_series
from kobo.market.regimes import market_regimes
from kobo.results import plots
from kobo.settings import Settings
from kobo_assets.assets.metadata import rows_metadata
from kobo_assets.assets.table_assets import CADENCE_TAG, Table, tables_asset
from kobo_assets.resources.warehouse import WarehouseResource


@dg.asset(group_name="ledger", kinds={"python", "sqlite"}, tags={CADENCE_TAG: "daily"})
def fred_series(context: dg.AssetExecutionContext, warehouse: WarehouseResource) -> dg.MaterializeResult:
    """New values of the S&P 500, the VIX and the Fed Funds rate, fetched from FRED into the ledger."""
    columns = ["series", "added", "corrected", "error"]
    api_key = os.environ.get("FRED_API_KEY", "").strip()
    if not api_key or warehouse.folder.name == DEMO:
        why = "the demo's market is simulated" if api_key else "FRED_API_KEY is not set"
        return dg.MaterializeResult(metadata=rows_metadata(0, columns, []) | {"skipped": f"Because {why}."})
    fetched = fetch_series(warehouse.workspace.ledger(), warehouse.settings.market, api_key)
    for error in fetched.errors:
        context.log.warning(f"{error} The values stored before are used.")
    rows = [[getattr(each, name) for name in columns] for each in fetched.series]
    return dg.MaterializeResult(metadata=rows_metadata(fetched.added, columns, rows))


@tables_asset(
    Table("market_regimes", "Each trading day's regime and its inputs.", plots.regime_timeline),
    Table("regime_versions", "Each trading day's regime, with the span in which it was believed."),
)
def regimes(raw_market_values: pd.DataFrame, now: datetime, settings: Settings) -> list[pd.DataFrame]:
    found = market_regimes(raw_market_values, now, settings.regimes)
    return [found.days, found.versions]
