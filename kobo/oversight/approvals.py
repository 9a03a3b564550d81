"""Approvals: which drafts must wait for a person, and moving a task on when nobody need be asked."""

from datetime import timedelta

from kobo.agents.tasks.running import Work, do_work, read_task, tasks_with
from kobo.agents.tasks.tools import carry_out
from kobo.base.clock import stamp
from kobo.base.errors import KoboError
from kobo.ledger.leases import is_leased, lease
from kobo.ledger.reading import Reader
from kobo.oversight.reviews import commit
from kobo.oversight.signals import note_failure, task_signals
from kobo.recording.check_and_store import record
from kobo.records.ledger_schema import ACTION, DRAFT, ERROR, TASK
from kobo.records.typed_records import Call, Fields, Question
from kobo.scoring.credibility.autonomy import TIERS
from kobo.serving.forecaster import Forecaster
from kobo.session import Session


def advance(session: Session, name: str) -> None:
    """Do whatever a task or an approved write needs next, short of a person's verdict."""
    with session.ledger.read() as reader:
        is_action = bool(reader.current(ACTION, [name]))
    if is_action:
        return carry_out(session, name)
    with lease(session.ledger, f"task:{name}"):
        with session.ledger.read() as reader:
            task, _ = read_task(reader, name)
        if task["status"] == "queued":
            gateway = session.gateway(f"task:{name}")
            try:
                work = do_work(session, gateway, task)
            except Exception as error:
                # Another kind of error may quote a prompt, which a signal must not pass on.
                reason = str(error) if isinstance(error, KoboError) else f"It met a {type(error).__name__}."
                note_failure(session.ledger, "task", name, reason)
                raise
            hand_in(session, task, work, sorted(gateway.checkpoints.cites))
        elif task["status"] == "window" and task["window_ends"] <= stamp(session.now()):
            _close_window(session, name)


def due_work(session: Session) -> list[str]:
    with session.ledger.read() as reader:
        tasks = [
            each["task"]
            for each in tasks_with(reader, "queued", "window")
            if each.get("window_ends", "") <= stamp(session.now())
        ]
        actions = [
            each["action"] for each in reader.current(ACTION) if each["status"] in ("approved", "started")
        ]
    return [
        name
        for kind, names in (("task", tasks), ("action", actions))
        for name in names
        if not is_leased(session.ledger, f"{kind}:{name}")
    ]


def domain_of(work: Work) -> str:
    return f"task:{work.route.task_type}"


def reasons_to_wait(session: Session, reader: Reader, task: str, work: Work) -> tuple[list[str], str]:
    """The reasons why a person must review the draft, and the lowest autonomy tier of its authors."""
    rules, route, published = session.settings.autonomy, work.route, session.published
    agents, reasons = {route.agent, *(part.subtask.agent for part in work.parts)}, []
    if any(each["task"] == task for each in reader.current(ACTION)):
        reasons.append("It wants to write outside KOBO.")
    if route.stakes in ("high", "irreversible"):
        reasons.append(f"The stakes are {route.stakes}.")
    if work.problems:
        reasons.append("Its checks found problems.")
    if (work.confidence or 0) <= rules.min_confidence:
        reasons.append(f"Its confidence is not above {rules.min_confidence:.2f}.")
    tier = TIERS[0]
    if published and "autonomy_scores" in published.snapshot.files:
        scores = published.snapshot.table("autonomy_scores", task_type=route.task_type)
        tiers = dict(zip(scores["agent"], scores["tier"], strict=True))
        tier = min((tiers.get(agent, TIERS[0]) for agent in agents), key=TIERS.index)
        # An error counts at once, and not from the next refresh.
        if any(
            each["agent"] in agents and each["found_at"] >= stamp(published.snapshot.computed_at)
            for each in reader.current(ERROR)
        ):
            tier = TIERS[0]
    if tier == TIERS[0]:
        reasons.append(f"{' or '.join(sorted(agents))} has not earned autonomy on {route.task_type} tasks.")
    elif (
        published
        and not published.once(Forecaster)
        .calibrate(route.agent, work.confidence, {"domain": domain_of(work)}, session.now())
        .is_answered
    ):
        reasons.append("Past drafts this confident are too few, or too often rejected, to skip your review.")
    return reasons, tier


def hand_in(session: Session, task: Fields, work: Work, cites: list[str]) -> None:
    name, route = task["task"], work.route
    with session.ledger.write("task") as writer:
        if read_task(writer, name)[0]["status"] != "queued":
            return
        reasons, tier = reasons_to_wait(session, writer, name, work)
        now = stamp(writer.now)
        writer.append(DRAFT, [{"task": name, "work": work.model_dump(mode="json"), "cites": cites}])
        # A draft is a call, which its review grades. That is what certifies an agent's confidence.
        call = Call(
            question=name,
            agent=route.agent,
            variant=work.variant or None,
            made_at=writer.now,
            confidence=work.confidence,
        )
        record(writer, [Question(question=name, domain=domain_of(work)), call])
        fields = {
            "task": name,
            "agent": route.agent,
            "task_type": route.task_type,
            "stakes": route.stakes,
            "drafted_at": now,
            "reasons": reasons,
        }
        if not reasons and tier == "notify":
            fields["window_ends"] = stamp(
                writer.now + timedelta(hours=session.settings.autonomy.window_hours)
            )
        writer.append(TASK, [fields | {"status": "window" if "window_ends" in fields else "waiting"}])
        task_signals(writer, task, work, None if reasons else tier)
        if not reasons and tier != "notify":
            commit(writer, name, work.text, "autonomy")


def _close_window(session: Session, name: str) -> None:
    with session.ledger.write("task") as writer:
        task, work = read_task(writer, name)
        if task["status"] == "window":
            reasons = reasons_to_wait(session, writer, name, work)[0] if work else ["Its draft was erased."]
            if work and not reasons:
                commit(writer, name, work.text, "autonomy")
            else:
                writer.append(
                    TASK, [{"task": name, "status": "waiting", "reasons": reasons}], can_restore=True
                )
