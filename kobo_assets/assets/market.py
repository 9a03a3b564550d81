"""The assets that fetch market data and label each day's regime."""

from datetime import datetime

import dagster as dg
import pandas as pd

from kobo.importers.feeds.fred import fetch_series
from kobo.importers.feeds.sources import fred_api_key, why_fred_is_skipped
from kobo.results.regimes import MARKET_REGIMES, REGIME_VERSIONS, plot_regimes, regime_tables
from kobo.settings import Settings
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.table_steps import table_asset


@dg.asset(group_name="ledger", kinds={"python", "sqlite"}, tags={CADENCE_TAG: "daily"})
def fred_series(context: dg.AssetExecutionContext, warehouse: WarehouseResource) -> dg.MaterializeResult:
    """New values of the S&P 500, the VIX and the Fed Funds rate, fetched from FRED into the ledger."""
    columns = ["series", "added", "corrected", "error"]
    if why := why_fred_is_skipped(warehouse.folder):
        return dg.MaterializeResult(metadata=rows_metadata(0, columns, []) | {"skipped": f"Because {why}."})
    fetched = fetch_series(warehouse.workspace.ledger(), warehouse.settings.market, fred_api_key())
    for error in fetched.errors:
        context.log.warning(f"{error} The values stored before are used.")
    rows = [[getattr(each, name) for name in columns] for each in fetched.series]
    return dg.MaterializeResult(metadata=rows_metadata(fetched.added, columns, rows))


@table_asset(MARKET_REGIMES, REGIME_VERSIONS, plot=plot_regimes)
def regimes(
    raw_market_values: pd.DataFrame, now: datetime, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    return regime_tables(raw_market_values, now, settings)
