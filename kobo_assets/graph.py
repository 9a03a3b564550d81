"""Everything that Dagster knows about one workspace."""

import dagster as dg

from kobo.base.folder import Folder
from kobo.settings.workspace import written_settings
from kobo_assets.assets.grading import dbt_models
from kobo_assets.assets.publishing import snapshot_of
from kobo_assets.assets.table_assets import asset_of
from kobo_assets.discovery import asset_modules, table_steps
from kobo_assets.jobs.agents import COUNCIL_JOB, LEARNING_JOBS, TASK_JOB
from kobo_assets.jobs.digests import DIGEST_JOBS
from kobo_assets.jobs.refresh import REFRESH_JOBS
from kobo_assets.jobs.schedules import job_schedules
from kobo_assets.jobs.watching import WATCHING_JOBS
from kobo_assets.resources.dbt import DbtResource
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.dbt_manifest import parsed_manifest
from kobo_assets.sensors.agents import council_sensor, task_sensor
from kobo_assets.sensors.inbox import inbox_sensor
from kobo_assets.sensors.ledger import ledger_sensor
from kobo_assets.sensors.regimes import regime_sensor
from kobo_assets.sensors.signals import signal_sensor


def build_definitions(folder: Folder) -> dg.Definitions:
    schedule = written_settings(folder).schedule
    workspace = WorkspaceResource(root=str(folder.root))
    found = dg.load_assets_from_modules(asset_modules())
    assets = [asset for asset in found if isinstance(asset, dg.AssetsDefinition)]
    assets += [*map(asset_of, table_steps()), dbt_models(parsed_manifest(folder))]
    return dg.Definitions(
        assets=[*assets, snapshot_of(assets)],
        asset_checks=dg.load_asset_checks_from_modules(asset_modules()),
        jobs=[
            *REFRESH_JOBS.values(),
            *DIGEST_JOBS.values(),
            *LEARNING_JOBS.values(),
            COUNCIL_JOB,
            TASK_JOB,
            *WATCHING_JOBS,
        ],
        schedules=job_schedules(schedule),
        sensors=[
            inbox_sensor(schedule),
            ledger_sensor(schedule),
            council_sensor(schedule),
            regime_sensor(schedule),
            task_sensor(schedule),
            signal_sensor(schedule),
        ],
        resources={
            "workspace": workspace,
            "warehouse": WarehouseResource(workspace=workspace),
            "dbt": DbtResource.of_project(),
        },
        executor=dg.in_process_executor,
    )
