"""Refreshing when the published results have fallen behind the ledger or the settings."""

import dagster as dg

from kobo.ledger.reading import Reader
from kobo.settings import ScheduleSettings, Settings
from kobo.warehouse.snapshot import Snapshot, sound_snapshot
from kobo_assets.jobs.refresh import REFRESH_JOBS
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.instance import REFRESH_TAG
from kobo_assets.runtime.run_ownership import runs_under_way
from kobo_assets.sensors.looking import NO_LEDGER, existing_session, running_sensor
from kobo_assets.sensors.retrying import seconds_until_retry

_REFRESHES = {REFRESH_TAG: list(REFRESH_JOBS)}


def ledger_sensor(schedule: ScheduleSettings) -> dg.SensorDefinition:
    @running_sensor(REFRESH_JOBS["daily"], every_seconds=schedule.sensor_seconds)
    def refresh_on_change(
        context: dg.SensorEvaluationContext, workspace: WorkspaceResource
    ) -> dg.RunRequest | dg.SkipReason:
        """Starts a daily refresh when the ledger or the settings are ahead of the published results.

        It starts one at a time, and tries a failed one again, after twice as long each time.
        """
        if not (session := existing_session(workspace)):
            return NO_LEDGER
        # Asked before the snapshot is read, or a run that ended in between would be repeated.
        if runs_under_way(context.instance, workspace.folder, tags=_REFRESHES):
            return dg.SkipReason("A refresh is under way.")
        settings, snapshot = session.settings, sound_snapshot(session.folder)
        with session.ledger.read() as reader:
            if not _is_behind(snapshot, reader, settings):
                return dg.SkipReason("The results are up to date.")
        refreshes = dg.RunsFilter(tags=_REFRESHES)
        if (seconds := seconds_until_retry(context.instance, refreshes, settings.schedule)) > 0:
            return dg.SkipReason(f"The last refresh failed. The next try is in {seconds:.0f} s.")
        return dg.RunRequest()

    return refresh_on_change


def _is_behind(snapshot: Snapshot | None, reader: Reader, settings: Settings) -> bool:
    if snapshot is None:
        return reader.head() is not None
    return snapshot.settings != settings or snapshot.is_behind(reader)
