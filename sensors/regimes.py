"""Noticing a change of market regime that has held."""

import dagster as dg

from kobo.agents.council.triggers import regime_change_questions
from kobo.settings import ScheduleSettings
from kobo.warehouse.snapshot import current_version
from kobo_assets.jobs.watching import REGIME_JOB
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.sensors.looking import NO_LEDGER, existing_session, one_at_a_time, running_sensor


def regime_sensor(schedule: ScheduleSettings) -> dg.SensorDefinition:
    @running_sensor(REGIME_JOB, every_seconds=schedule.watch_seconds)
    def watch_regime(
        context: dg.SensorEvaluationContext, workspace: WorkspaceResource
    ) -> dg.RunRequest | dg.SkipReason:
        """Once a new market regime has held, starts the run that marks questions for councils.

        There is one question for each symbol in `council.watch`, and for each open market decision.
        """
        if not (session := existing_session(workspace)):
            return NO_LEDGER
        if current_version(session.folder) is None:
            return dg.SkipReason("No refresh has published the regimes yet.")
        with session.ledger.read() as reader:
            is_due = bool(regime_change_questions(session, reader))
        if is_due:
            return one_at_a_time(context, session, REGIME_JOB.name)
        return dg.SkipReason(
            "No regime that took hold this week leaves a watched symbol or an open decision to ask about."
        )

    return watch_regime
