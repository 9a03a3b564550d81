"""Everything that Dagster knows about one workspace."""

import dagster as dg

from kobo.base.folder import Folder
from kobo.settings.workspace import written_settings
from kobo_assets.assets import (
    councils,
    credibility,
    credit,
    evaluation,
    forecasts,
    grading,
    learning,
    ledger,
    market,
    memory,
    oversight,
    prices,
    publishing,
    tuning,
)
from kobo_assets.jobs.agents import COUNCIL_JOB, LEARNING_JOBS, TASK_JOB
from kobo_assets.jobs.digests import DIGEST_JOBS
from kobo_assets.jobs.refresh import JOBS
from kobo_assets.jobs.schedules import refresh_schedules
from kobo_assets.resources.dbt import DbtResource
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.dbt_manifest import parsed_manifest
from kobo_assets.sensors.agents import agent_sensors
from kobo_assets.sensors.inbox import inbox_sensor
from kobo_assets.sensors.ledger import ledger_sensor

ASSET_MODULES = [
    ledger,
    market,
    prices,
    credibility,
    credit,
    forecasts,
    evaluation,
    memory,
    tuning,
    councils,
    oversight,
    learning,
    publishing,
]


def build_definitions(folder: Folder) -> dg.Definitions:
    schedule = written_settings(folder).schedule
    workspace = WorkspaceResource(root=str(folder.root))
    found = dg.load_assets_from_modules(ASSET_MODULES)
    assets = [asset for asset in found if isinstance(asset, dg.AssetsDefinition)]
    assets.append(grading.dbt_models(parsed_manifest(folder)))
    return dg.Definitions(
        assets=[*assets, publishing.snapshot_of(assets)],
        asset_checks=[tuning.rollback_checks, evaluation.metric_checks, prices.prices_keep_coming],
        jobs=[*JOBS.values(), *DIGEST_JOBS.values(), *LEARNING_JOBS.values(), COUNCIL_JOB, TASK_JOB],
        schedules=refresh_schedules(schedule),
        sensors=[inbox_sensor(schedule), ledger_sensor(schedule), *agent_sensors(schedule)],
        resources={
            "workspace": workspace,
            "warehouse": WarehouseResource(workspace=workspace),
            "dbt": DbtResource.of_project(),
        },
        executor=dg.in_process_executor,
    )
