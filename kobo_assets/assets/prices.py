"""Prices for open market questions, and the check that none waits for them too long."""

from contextlib import suppress
from datetime import datetime
from importlib.util import find_spec

import dagster as dg
import pandas as pd

from kobo.agents.council.members import load_function
from kobo.base.folder import DEMO, Folder
from kobo.importers.feeds import price_fetching
from kobo.warehouse.snapshot import SnapshotDamaged, open_snapshot
from kobo_assets.assets.metadata import rows_metadata
from kobo_assets.assets.table_assets import CADENCE_TAG, table_asset
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource

_NAMED = 10


@dg.asset(group_name="ledger", kinds={"python", "sqlite"}, tags={CADENCE_TAG: "daily"})
def fetched_prices(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """New prices for open market questions, fetched into the ledger."""
    session, columns = workspace.session(), ["symbol", "added", "error"]
    source = session.settings.market.price_source
    if (
        session.folder.name == DEMO
        or source == "none"
        or (source == "yfinance" and not find_spec("yfinance"))
    ):
        why = "Nothing is fetched. Install kobo-assets[prices], or set market.price_source."
        return dg.MaterializeResult(metadata=rows_metadata(0, columns, []) | {"skipped": why})
    fetch = price_fetching.from_yahoo if source == "yfinance" else load_function(source, session)
    fetched = price_fetching.fetch_prices(
        session.ledger, session.settings, fetch, _settled_questions(session.folder)
    )
    for each in fetched:
        if each.error:
            context.log.warning(f"No new prices of {each.symbol}: {each.error}")
    rows = [(each.symbol, each.added, each.error) for each in fetched]
    return dg.MaterializeResult(metadata=rows_metadata(sum(each.added for each in fetched), columns, rows))


def _settled_questions(folder: Folder) -> set[str]:
    """They only spare some fetching, so damaged results must not stop the refresh that replaces them."""
    with suppress(SnapshotDamaged):
        if snapshot := open_snapshot(folder):
            return set(snapshot.table("questions", ["question", "outcome"]).dropna()["question"])
    return set()


@table_asset()
def overdue_questions(calls: pd.DataFrame, questions: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """Market questions that are overdue for want of a price, each with the date by which it was due."""
    return price_fetching.overdue_questions(calls, questions, now)


@dg.asset_check(asset=overdue_questions, description="No market question is overdue for want of a price.")
def prices_keep_coming(warehouse: WarehouseResource) -> dg.AssetCheckResult:
    with warehouse.connect() as store:
        overdue = store.read("overdue_questions", "question")["question"].tolist()
    metadata = rows_metadata(len(overdue), ["question"], ([each] for each in overdue[:_NAMED]))
    return dg.AssetCheckResult(passed=not overdue, severity=dg.AssetCheckSeverity.WARN, metadata=metadata)
