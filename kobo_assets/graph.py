"""Everything that Dagster knows about one workspace."""

import dagster as dg

from kobo.base.folder import Folder
from kobo.settings.workspace import written_settings
from kobo_assets.assets.grading import dbt_models
from kobo_assets.assets.publishing import snapshot_of
from kobo_assets.assets.reviews import monthly_reviews_of
from kobo_assets.assets.table_assets import CADENCE_TAG, PUBLISHED_TAG, asset_of
from kobo_assets.discovery import asset_modules, table_steps
from kobo_assets.jobs.agents import COUNCIL_JOB, LEARNING_JOBS, TASK_JOB
from kobo_assets.jobs.digests import DIGEST_JOBS
from kobo_assets.jobs.refresh import REFRESH_JOBS
from kobo_assets.jobs.reviews import REVIEW_JOB
from kobo_assets.jobs.schedules import job_schedules
from kobo_assets.jobs.watching import WATCHING_JOBS
from kobo_assets.layout import laid_out
from kobo_assets.resources.dbt import DbtResource
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.dbt_manifest import parsed_manifest
from kobo_assets.sensors.agents import council_sensor, task_sensor
from kobo_assets.sensors.catching_up import catch_up_sensor
from kobo_assets.sensors.inbox import inbox_sensor
from kobo_assets.sensors.ledger import ledger_sensor
from kobo_assets.sensors.regimes import regime_sensor
from kobo_assets.sensors.signals import signal_sensor
from kobo_assets.timetable import freshness_policy


def build_definitions(folder: Folder) -> dg.Definitions:
    schedule = written_settings(folder).schedule
    workspace = WorkspaceResource(root=str(folder.root))
    found = dg.load_assets_from_modules(asset_modules())
    assets = [asset for asset in found if isinstance(asset, dg.AssetsDefinition)]
    assets += [*map(asset_of, table_steps()), dbt_models(parsed_manifest(folder))]
    assets += [snapshot_of(assets), monthly_reviews_of(folder)]

    def finished(spec: dg.AssetSpec) -> dg.AssetSpec:
        if PUBLISHED_TAG in spec.tags:
            # Only the reviews are in no refresh.
            policy = freshness_policy(schedule, spec.tags.get(CADENCE_TAG, "monthly"))
            spec = spec.replace_attributes(freshness_policy=policy)
        return laid_out(spec)

    return dg.Definitions(
        assets=dg.map_asset_specs(finished, assets),
        asset_checks=dg.load_asset_checks_from_modules(asset_modules()),
        jobs=[
            *REFRESH_JOBS.values(),
            *DIGEST_JOBS.values(),
            *LEARNING_JOBS.values(),
            COUNCIL_JOB,
            TASK_JOB,
            *WATCHING_JOBS,
            REVIEW_JOB,
        ],
        schedules=job_schedules(schedule),
        sensors=[
            inbox_sensor(schedule),
            ledger_sensor(schedule),
            council_sensor(schedule),
            regime_sensor(schedule),
            task_sensor(schedule),
            signal_sensor(schedule),
            catch_up_sensor(schedule),
        ],
        resources={
            "workspace": workspace,
            "warehouse": WarehouseResource(workspace=workspace),
            "dbt": DbtResource.of_project(),
        },
        executor=dg.in_process_executor,
    )
