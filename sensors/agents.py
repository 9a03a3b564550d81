"""The sensors that start councils and tasks. The ledger says what is due, so each is done once."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import dagster as dg

from kobo.agents.circumstances import Circumstances, may_be_gone
from kobo.agents.council.convening import run_name
from kobo.agents.council.triggers import is_late, marked_questions
from kobo.agents.obstacles import Obstacle
from kobo.base.plurals_and_lists import counted
from kobo.ledger.leases import hashed_name, is_leased
from kobo.llm.budget import month_spending_usd
from kobo.oversight.approvals import due_work
from kobo.records.ledger_schema import ACTION, TASK
from kobo.records.typed_records import Fields
from kobo.session import Session
from kobo.settings import ScheduleSettings
from kobo_assets.jobs.agents import COUNCIL_JOB, TASK_JOB
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.run_reports import BLOCKED, MONTH_SPENT_TAG, QUESTION_TAG, RESULT_TAG, TASK_TAG, one_line
from kobo_assets.runtime.instance import WORK_TAG
from kobo_assets.runtime.run_ownership import runs_under_way
from kobo_assets.sensors.looking import NO_LEDGER, existing_session, running_sensor, skip_with
from kobo_assets.sensors.retrying import seconds_until_retry

# The fingerprints at the time of the request. A worker cannot take them, as its keys may be other ones.
_CIRCUMSTANCES_TAG = ".dagster/kobo_circumstances"
# An imported history may hold thousands of late questions. Only the latest get a run that says so.
_LATE_QUESTIONS_REPORTED = 10
_OBSTACLES = {BLOCKED + each: each for each in Obstacle}

Answer = list[dg.RunRequest] | dg.SkipReason


@dataclass(frozen=True)
class _Work:
    """A council, a task or a write, with the record that asks for it and the tag that names its run."""

    name: str
    record: Fields
    tags: Mapping[str, str]


def council_sensor(schedule: ScheduleSettings) -> dg.SensorDefinition:
    @running_sensor(COUNCIL_JOB, every_seconds=schedule.sensor_seconds)
    def convene_councils(context: dg.SensorEvaluationContext, workspace: WorkspaceResource) -> Answer:
        """Starts a council for each open question marked `convene`.

        One that cannot be held gets one failed run that says why, and another only when something that bears
        on it changes. Any other failure is tried again, after twice as long each time.
        """
        if not (session := existing_session(workspace)):
            return NO_LEDGER
        marked, ledger = marked_questions(session.ledger), session.ledger
        late = sorted((each for each in marked if is_late(each, ledger)), key=lambda each: each["resolve_by"])
        unreported = {each["question"] for each in late[:-_LATE_QUESTIONS_REPORTED]}
        due, notes = [], []
        for asked in marked:
            if (question := asked["question"]) in unreported:
                continue
            if is_leased(ledger, run_name(question)):
                notes.append(f"{one_line(question)!r} is under way.")
            else:
                due.append(_Work(question, asked, {QUESTION_TAG: one_line(question)}))
        if unreported:
            notes.append(f"Past their resolve_by, and given no run: {counted(len(unreported), 'question')}.")
        requests, waits = _requests(context.instance, session, "council_decisions", due)
        return requests or skip_with([*notes, *waits], "No open question is marked to convene a council.")

    return convene_councils


def task_sensor(schedule: ScheduleSettings) -> dg.SensorDefinition:
    @running_sensor(TASK_JOB, every_seconds=schedule.sensor_seconds)
    def run_tasks(context: dg.SensorEvaluationContext, workspace: WorkspaceResource) -> Answer:
        """Starts each queued task, each draft whose time for objections has ended, and each approved write.

        One that cannot be done gets one failed run that says why, and another only when something that bears
        on it changes. Any other failure is tried again, after twice as long each time.
        """
        if not (session := existing_session(workspace)):
            return NO_LEDGER
        names = due_work(session)
        with session.ledger.read() as reader:
            records = [*reader.current(TASK, names), *reader.current(ACTION, names)]
        by_name = {each.get("action", each["task"]): each for each in records}
        due = [_Work(name, by_name[name], {TASK_TAG: by_name[name]["task"]}) for name in names]
        requests, waits = _requests(context.instance, session, "task_drafts", due)
        return requests or skip_with(waits, "No task or write waits to be started.")

    return run_tasks


def _requests(
    instance: dg.DagsterInstance, session: Session, step: str, due: list[_Work]
) -> tuple[list[dg.RunRequest], list[str]]:
    """A run of `step` for each piece of work that may start, and for each other one the reason why not."""
    under_way = {run.tags.get(WORK_TAG) for run in runs_under_way(instance, session.folder)} if due else set()
    circumstances, requests, waits = Circumstances(session), [], []
    for work in due:
        key, now = hashed_name(work.name), circumstances.of(work.record)
        identity = f"{step} {key}"
        if wait := "is under way" if identity in under_way else _why_wait(instance, session, identity, now):
            waits.append(f"{one_line(work.name)!r} {wait}.")
        else:
            tags = {**work.tags, WORK_TAG: identity, _CIRCUMSTANCES_TAG: json.dumps(now)}
            requests.append(dg.RunRequest(run_config={"ops": {step: {"config": {"key": key}}}}, tags=tags))
    return requests, waits


def _why_wait(instance: dg.DagsterInstance, session: Session, identity: str, now: dict[str, str]) -> str:
    """What the earlier runs of a piece of work give as a reason not to start it, if anything."""
    runs = dg.RunsFilter(tags={WORK_TAG: identity})
    for last in instance.get_runs(runs, limit=1):
        if obstacle := _OBSTACLES.get(last.tags.get(RESULT_TAG, "")):
            then = json.loads(last.tags.get(_CIRCUMSTANCES_TAG, "{}"))
            # A new month frees money, and so does another run's call that cost less than it reserved.
            has_more_money = obstacle == Obstacle.MONTH_BUDGET and (
                month_spending_usd(session.ledger) < float(last.tags.get(MONTH_SPENT_TAG, 0)) - 1e-9
            )
            if has_more_money or may_be_gone(obstacle, then, now):
                return ""
            return f"is blocked ({obstacle}): see run {last.run_id[:8]}"
    seconds = seconds_until_retry(instance, runs, session.settings.schedule, is_counted=_is_not_blocked)
    return f"failed, and is tried again in {seconds:.0f} s" if seconds > 0 else ""


def _is_not_blocked(run: dg.DagsterRun) -> bool:
    return run.tags.get(RESULT_TAG) not in _OBSTACLES
