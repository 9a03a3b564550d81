"""The three refreshes. Each holds the assets of the more frequent ones too, and ends in a snapshot."""

import dagster as dg

from kobo_assets.instance import REFRESH_TAG
from kobo_assets.tables import CADENCE_TAG, Cadence


def _refresh_job(
    cadence: Cadence, *included: Cadence, description: str, config: dict | None = None
) -> "dg.UnresolvedAssetJobDefinition":
    selection = dg.AssetSelection.tag(CADENCE_TAG, cadence)
    for other in included:
        selection |= dg.AssetSelection.tag(CADENCE_TAG, other)
    return dg.define_asset_job(
        f"{cadence}_refresh", selection, config=config, description=description, tags={REFRESH_TAG: cadence}
    )


JOBS = {
    "daily": _refresh_job("daily", description="Market data, outcomes, scores, credit and metrics."),
    "weekly": _refresh_job("weekly", "daily", description="The daily refresh, with trends and overrides."),
    "monthly": _refresh_job(
        "monthly",
        "weekly",
        "daily",
        description="Verifies the audit chain, then rebuilds every table from the ledger.",
        config={"ops": {"raw_tables": {"config": {"rebuild": True}}}},
    ),
}
