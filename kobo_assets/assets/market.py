"""The assets that fetch market data and label each day's regime."""

from datetime import datetime

import dagster as dg
import pandas as pd

from kobo.importers.feeds.fred import fetch_series
from kobo.importers.feeds.sources import fred_api_key, why_fred_is_skipped
from kobo.market import regimes
from kobo.results.regimes import MARKET_REGIMES, REGIME_VERSIONS, plot_regimes
from kobo.settings import Settings
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.table_steps import table_asset


@dg.asset(group_name="sources", kinds={"python", "sqlite"}, tags={CADENCE_TAG: "daily"})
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


@table_asset(MARKET_REGIMES, plot=plot_regimes)
def market_regimes(raw_market_values: pd.DataFrame, now: datetime, settings: Settings) -> pd.DataFrame:
    return MARKET_REGIMES.frame(regimes.market_regimes(raw_market_values, now, settings.regimes))


@table_asset(REGIME_VERSIONS)
def regime_versions(
    market_regimes: pd.DataFrame, raw_market_values: pd.DataFrame, now: datetime, settings: Settings
) -> pd.DataFrame:
    versions = regimes.regime_versions(market_regimes, raw_market_values, now, settings.regimes)
    return REGIME_VERSIONS.frame(versions)
