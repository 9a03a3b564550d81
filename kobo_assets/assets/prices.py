"""Fetching market series and prices, and the check that no market question waits for them too long."""

from datetime import datetime

import dagster as dg
import pandas as pd

from kobo.agents.council.members import load_function
from kobo.base.extras import how_to_install
from kobo.importers.feeds import price_fetching
from kobo.importers.feeds.fred import fetch_series
from kobo.importers.feeds.sources import fred_api_key, price_source, why_fred_is_skipped
from kobo.results.overdue_questions import OVERDUE_QUESTIONS, find_overdue, settled_questions
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.metadata import PREVIEW_ROWS, rows_metadata
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource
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


@dg.asset(group_name="sources", kinds={"python", "sqlite"}, tags={CADENCE_TAG: "daily"})
def fetched_prices(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """New prices for open market questions, fetched into the ledger."""
    session, columns = workspace.session(), ["symbol", "added", "error"]
    fetch = price_source(session.folder, session.settings.market, lambda name: load_function(name, session))
    if fetch is None:
        why = f"Nothing is fetched without yfinance. {how_to_install('prices')} Or set market.price_source."
        return dg.MaterializeResult(metadata=rows_metadata(0, columns, []) | {"skipped": why})
    fetched = price_fetching.fetch_prices(
        session.ledger, session.settings, fetch, settled_questions(session.folder)
    )
    for each in fetched:
        if each.error:
            context.log.warning(f"No new prices of {each.symbol}: {each.error}")
    rows = [(each.symbol, each.added, each.error) for each in fetched]
    return dg.MaterializeResult(metadata=rows_metadata(sum(each.added for each in fetched), columns, rows))


@table_asset(OVERDUE_QUESTIONS)
def overdue_questions(
    calls: pd.DataFrame, questions: pd.DataFrame, symbol_listings: pd.DataFrame, now: datetime
) -> pd.DataFrame:
    return find_overdue(calls, questions, symbol_listings, now)


@dg.asset_check(
    asset=OVERDUE_QUESTIONS.name, description="No market question is overdue for want of a price."
)
def prices_keep_coming(warehouse: WarehouseResource) -> dg.AssetCheckResult:
    with warehouse.connect() as store:
        overdue = store.read(OVERDUE_QUESTIONS.name, "question", "advice").to_numpy().tolist()
    metadata = rows_metadata(len(overdue), ["question", "advice"], overdue[:PREVIEW_ROWS])
    return dg.AssetCheckResult(passed=not overdue, severity=dg.AssetCheckSeverity.WARN, metadata=metadata)
