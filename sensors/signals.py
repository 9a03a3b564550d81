"""Noticing the signals that are due to be raised, and those that are still to be posted."""

import dagster as dg

from kobo.oversight.digests import due_signals
from kobo.oversight.webhook import unposted_signals
from kobo.oversight.webhook_receivers import BadWebhook
from kobo.settings import ScheduleSettings
from kobo_assets.jobs.watching import signals, webhook
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.sensors.looking import NO_LEDGER, existing_session, one_at_a_time, running_sensor, skip_with


def signal_sensor(schedule: ScheduleSettings) -> dg.SensorDefinition:
    # Two jobs, so that a webhook that is down delays no signal.
    @running_sensor(signals, webhook, every_seconds=schedule.signal_seconds)
    def raise_signals(
        context: dg.SensorEvaluationContext, workspace: WorkspaceResource
    ) -> list[dg.RunRequest] | dg.SkipReason:
        """Starts a run when time has brought a new signal, and one when a signal awaits the webhook."""
        if not (session := existing_session(workspace)):
            return NO_LEDGER
        answers = [one_at_a_time(context, session, signals.name)] if due_signals(session) else []
        try:
            if unposted_signals(session):
                answers.append(one_at_a_time(context, session, webhook.name))
        except BadWebhook as error:
            answers.append(dg.SkipReason(str(error)))
        requests = [each for each in answers if isinstance(each, dg.RunRequest)]
        reasons = [str(each.skip_message) for each in answers if isinstance(each, dg.SkipReason)]
        return requests or skip_with(reasons, "No signal is due to be raised or posted.")

    return raise_signals
