"""Importing the files that are dropped in the workspace's inbox."""

import dagster as dg

from kobo.importers.inbox import import_inbox
from kobo.settings import ScheduleSettings
from kobo_assets.resources.workspace import WorkspaceResource


def inbox_sensor(schedule: ScheduleSettings) -> dg.SensorDefinition:
    @dg.sensor(
        minimum_interval_seconds=schedule.sensor_seconds, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def import_inbox_files(workspace: WorkspaceResource) -> dg.SkipReason:
        """Imports each file in inbox/, and moves it to imported/ or, with the reason, to refused/."""
        session = workspace.session()
        if not session.folder.exists():
            return dg.SkipReason("The workspace does not exist yet.")
        deliveries = import_inbox(session.folder, session.ledger, session.settings)
        news = [
            f"Refused: {each.reason}" if each.reason else f"Imported {each.path.name}." for each in deliveries
        ]
        # The ledger's sensor starts the refresh, as it does for records that arrive in any other way.
        return dg.SkipReason(" ".join(news) or "The inbox is empty.")

    return import_inbox_files
