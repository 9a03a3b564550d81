"""Running a refresh in this process, on the workspace's Dagster instance."""

import logging
import uuid
from collections.abc import Callable

import dagster as dg

from kobo.base.clock import system_clock
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.results.monthly_reviews import last_ended_month
from kobo_assets.graph import build_definitions
from kobo_assets.jobs.refresh import REFRESH_JOBS
from kobo_assets.jobs.reviews import REVIEW_JOB
from kobo_assets.runtime.instance import LOCATION, open_instance

_PROGRESS = {
    "audit_chain": "Verifying the audit chain",
    "raw_tables": "Reading the ledger",
    "dbt_models": "Grading calls",
    "credibility_scores": "Scoring agents",
    "shapley_games": "Sharing out credit",
    "calibrators": "Calibrating",
    "snapshot": "Publishing",
    "tuning_runs": "Tuning",
    "monthly_reviews": "Reviewing the last month",
}
# Their messages are written for users, so they are shown without the class's name.
_PLAIN_ERRORS = ("KoboError", "LedgerLost", "LedgerBehind", "SnapshotDamaged", "IndexDamaged", "Failure")
# With this tag the UI lists the run under its job, as it does those that it launched.
_REPOSITORY = {".dagster/repository": f"__repository__@{LOCATION}"}


def execute_refresh(folder: Folder, cadence: str, say: Callable[[str], None]) -> None:
    """Run the job of this cadence, passing progress and warnings to `say`. A failure raises KoboError."""
    definitions = build_definitions(folder)
    _execute(definitions.resolve_job_def(REFRESH_JOBS[cadence].name), folder, say)
    if cadence == "monthly":
        month = last_ended_month(system_clock()).isoformat()
        _execute(definitions.resolve_job_def(REVIEW_JOB.name), folder, say, month)


def _execute(
    job: dg.JobDefinition, folder: Folder, say: Callable[[str], None], partition_key: str | None = None
) -> None:
    run_id = str(uuid.uuid4())
    with open_instance(folder) as instance:
        instance.add_event_listener(run_id, lambda entry: _relay(entry, say))
        result = job.execute_in_process(
            run_config={
                **(job.run_config or {}),
                "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            },
            instance=instance,
            run_id=run_id,
            partition_key=partition_key,
            tags=_REPOSITORY,
            raise_on_error=False,
        )
    if not result.success:
        raise KoboError(explain_failure(result))


def _relay(entry: dg.EventLogEntry, say: Callable[[str], None]) -> None:
    if entry.dagster_event is None and entry.level == logging.WARNING:
        say(entry.user_message)
    elif entry.dagster_event_type == dg.DagsterEventType.STEP_START and entry.step_key in _PROGRESS:
        say(f"{_PROGRESS[entry.step_key]}...")


def explain_failure(result: dg.ExecuteInProcessResult) -> str:
    """A message that says whether anything was published, and which checks or steps failed."""
    causes = [
        f"The check {check.check_name} failed on {check.asset_key.to_user_string()}{_detail(check)}"
        for check in result.get_asset_check_evaluations()
        if not check.passed and check.severity == dg.AssetCheckSeverity.ERROR
    ]
    is_published = result.job_def.name == REVIEW_JOB.name or any(
        event.step_key == "snapshot" for event in result.get_step_success_events()
    )
    outcome = (
        "The results were published, but the refresh did not finish."
        if is_published
        else "The refresh failed, so nothing new was published."
    )
    return "\n".join([outcome, *(causes or _errors(result))])


def _detail(check: dg.AssetCheckEvaluation) -> str:
    if check.description:
        return f": {check.description.rstrip('.')}."
    rows = check.metadata.get("dagster_dbt/failed_row_count")
    return f" (failing rows: {rows.value})." if rows and rows.value else "."


def _errors(result: dg.ExecuteInProcessResult) -> list[str]:
    """The error of each failed step, or of the run if no step failed, without Dagster's wrapping."""
    messages = []
    for event in result.get_step_failure_events() or result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        while error and error.cause and (error.cls_name or "").startswith("Dagster"):
            error = error.cause
        if error:
            message = error.message.strip()
            if error.cls_name in _PLAIN_ERRORS:
                message = message.partition(": ")[2]
            elif error.cls_name == "DagsterExecutionInterruptedError":
                message = "The run was interrupted."
            messages.append(f"{event.step_key}: {message}" if event.step_key else message)
    return list(dict.fromkeys(messages))
