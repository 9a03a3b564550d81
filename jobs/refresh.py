"""The daily, weekly and monthly refresh jobs. Each includes the assets of the more frequent ones."""

import dagster as dg

from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.runtime.instance import REFRESH_TAG

_DAILY = dg.AssetSelection.tag(CADENCE_TAG, "daily")
_WEEKLY = _DAILY | dg.AssetSelection.tag(CADENCE_TAG, "weekly")
_MONTHLY = _WEEKLY | dg.AssetSelection.tag(CADENCE_TAG, "monthly")

REFRESH_JOBS = {
    "daily": dg.define_asset_job(
        "daily_refresh",
        _DAILY,
        description="Market data, outcomes, scores, credit and metrics.",
        tags={REFRESH_TAG: "daily"},
    ),
    "weekly": dg.define_asset_job(
        "weekly_refresh",
        _WEEKLY,
        description="The daily refresh, with trends, overrides, back-tests and the champion's checks.",
        tags={REFRESH_TAG: "weekly"},
    ),
    "monthly": dg.define_asset_job(
        "monthly_refresh",
        _MONTHLY,
        description="Verifies the audit chain, rebuilds every table from the ledger, then tunes.",
        tags={REFRESH_TAG: "monthly"},
        config={"ops": {"raw_tables": {"config": {"rebuild": True}}}},
    ),
}
