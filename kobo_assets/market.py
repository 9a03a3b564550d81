"""Market data and the regimes that it implies."""

from datetime import datetime

import pandas as pd

from kobo.market.regimes import market_regimes
from kobo.results import plots
from kobo.settings import Settings
from kobo_assets.tables import Table, tables_asset


@tables_asset(
    Table("market_regimes", "Each trading day's regime and its inputs.", plots.regime_timeline),
    Table("regime_versions", "Each trading day's regime, with the span in which it was believed."),
)
def regimes(raw_market_values: pd.DataFrame, now: datetime, settings: Settings) -> list[pd.DataFrame]:
    found = market_regimes(raw_market_values, now, settings.regimes)
    return [found.days, found.versions]
