"""The assets that label each day's regime."""

from datetime import datetime

import pandas as pd

from kobo.market import regimes
from kobo.results.regimes import MARKET_REGIMES, REGIME_VERSIONS, plot_regimes
from kobo.settings import Settings
from kobo_assets.table_steps import table_asset


@table_asset(MARKET_REGIMES, plot=plot_regimes)
def market_regimes(raw_market_values: pd.DataFrame, now: datetime, settings: Settings) -> pd.DataFrame:
    return MARKET_REGIMES.frame(regimes.market_regimes(raw_market_values, now, settings.regimes))


@table_asset(REGIME_VERSIONS)
def regime_versions(
    market_regimes: pd.DataFrame, raw_market_values: pd.DataFrame, now: datetime, settings: Settings
) -> pd.DataFrame:
    versions = regimes.regime_versions(market_regimes, raw_market_values, now, settings.regimes)
    return REGIME_VERSIONS.frame(versions)
