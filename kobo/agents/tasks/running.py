"""Running a task from its goal to a draft that is ready for approval. Each step is checkpointed."""

import secrets
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

from pydantic import BaseModel

from kobo.agents.evidence import find_evidence
from kobo.agents.guidance import variant_ratings
from kobo.agents.messages import Evidence
from kobo.agents.obstacles import Obstacle, blocked_by
from kobo.agents.personas.loading import load_personas, styled
from kobo.agents.tasks import planning
from kobo.agents.tasks.anchoring import GoalAnchor
from kobo.agents.tasks.drafting import DraftedSubtask, Drafter
from kobo.agents.tasks.tools import ToolExecutor
from kobo.agents.verification.verifier import Verifier
from kobo.base.clock import stamp
from kobo.base.errors import KoboError, unknown_name
from kobo.importers.documents.formats import storable
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.llm.gateway import Gateway
from kobo.records.ledger_schema import DRAFT, TASK
from kobo.records.typed_records import Fields
from kobo.session import Session

ACTIVE = ("queued", "waiting", "window")
_PARALLEL, _MAX_GOAL_CHARACTERS, _OTHER_TASKS_READ = 4, 20_000, 10
# What the labels of standing decisions and of other active tasks start with, in prompts and checkpoints.
_DECISION_LABEL, _TASK_LABEL = "D", "A"


class Work(BaseModel):
    """A finished draft, with all that a reviewer needs to judge it."""

    route: planning.TaskRouting
    variant: str
    text: str
    confidence: float | None
    parts: list[DraftedSubtask]
    # The problems that the verifier and the checks found.
    problems: list[str] = []
    contradicted_decisions: list[Evidence] = []
    contradicted_tasks: list[str] = []
    documents_found: int = 0
    cost_usd: float = 0.0
    seconds: float = 0.0

    @property
    def evidence(self) -> list[Evidence]:
        return [each for part in self.parts for each in part.evidence]

    @property
    def sources(self) -> set[str]:
        """The ids of the documents that its verified claims cite."""
        cited = {claim.evidence for part in self.parts for claim in part.output.verified}
        return {
            each.doc_id
            for each in self.evidence
            if each.label in cited and not each.doc_id.startswith("tool:")
        }

    @property
    def was_flagged(self) -> bool:
        return any(part.objections[-1] for part in self.parts)


def submit(ledger: Ledger, goal: str, stakes: str = "low", task_type: str | None = None) -> str:
    """Queue a task, and return its id. If one with this goal has no draft yet, that is the task."""
    if not (goal := storable(goal).strip()) or len(goal) > _MAX_GOAL_CHARACTERS:
        raise KoboError(f"A goal has from 1 to {_MAX_GOAL_CHARACTERS:,} characters.")
    if stakes not in planning.STAKES:
        raise unknown_name("level of stakes", stakes, planning.STAKES)
    task = f"task-{secrets.token_hex(4)}"
    with ledger.write("task") as writer:
        for unfinished in tasks_with(writer, "queued"):
            if unfinished["goal"] == goal:
                return unfinished["task"]
        fields = {
            "task": task,
            "goal": goal,
            "stakes": stakes,
            "status": "queued",
            "created_at": stamp(writer.now),
        }
        writer.append(TASK, [fields | ({"task_type": task_type} if task_type else {})])
    return task


def read_task(reader: Reader, task: str) -> tuple[Fields, Work | None]:
    if not (found := reader.current(TASK, [task])):
        raise unknown_name("task", task, reader.subjects(TASK))
    return found[0], next((Work.model_validate(each["work"]) for each in reader.current(DRAFT, [task])), None)


def tasks_with(reader: Reader, *statuses: str) -> list[Fields]:
    return sorted(
        (each for each in reader.current(TASK) if each["status"] in statuses),
        key=lambda each: each["created_at"],
    )


def do_work(session: Session, gateway: Gateway, task: Fields) -> Work:
    """Route, plan and draft a task, resuming from its checkpoints. The caller must hold the task's lease."""
    with blocked_by(Obstacle.NO_MODEL):
        gateway.require_model()
    with blocked_by(Obstacle.BAD_PERSONA):
        personas = load_personas(session.folder)
    checkpoints, goal = gateway.checkpoints, task["goal"]
    started, moment = session.now(), checkpoints.once("as_of", datetime, session.now)
    session.say("Routing...")
    route = checkpoints.once(
        "route",
        planning.TaskRouting,
        lambda: planning.route(gateway, goal, personas, task["stakes"], task.get("task_type")),
    )
    evidence = checkpoints.once(
        "evidence", list[Evidence], lambda: find_evidence(session, checkpoints, goal, moment)
    )
    clashes = checkpoints.once(
        "conflicts",
        list[Evidence],
        lambda: planning.conflicts(gateway, goal, _possible_conflicts(session, gateway, task, moment)),
    )
    session.say("Planning...")
    waves = checkpoints.once(
        "plan", list[list[planning.Subtask]], lambda: planning.plan(gateway, goal, route, personas, evidence)
    )
    decisions = [each for each in clashes if each.label.startswith(_DECISION_LABEL)]
    anchor = GoalAnchor(checkpoints, task["task"], goal)
    anchor.start((subtask.goal for wave in waves for subtask in wave), decisions)
    chosen = {
        name: persona.chosen(task["task"], variant_ratings(session, name))
        for name, persona in personas.items()
    }
    drafter = Drafter(
        Verifier(session, gateway, moment),
        ToolExecutor(session, task["task"]),
        {name: each[1] for name, each in chosen.items()},
        anchor,
        route.tier,
    )
    parts = _draft_all(session, drafter, waves)
    session.say("Verifying...")
    text = "\n\n".join(
        f"## {part.subtask.goal}\n\n" * (len(parts) > 1) + part.output.answer for part in parts
    )
    confidences = [part.output.confidence for part in parts if part.output.confidence is not None]
    work = Work(
        route=route,
        variant=chosen[route.agent][0],
        text=styled(gateway, "task", personas[route.agent], text),
        confidence=min(confidences) if len(confidences) == len(parts) else None,
        parts=parts,
        contradicted_decisions=decisions,
        contradicted_tasks=[each.doc_id for each in clashes if each.label.startswith(_TASK_LABEL)],
        documents_found=len({each.doc_id for each in evidence}),
    )
    work.problems, work.cost_usd, work.seconds = (
        _problems(session, work),
        gateway.cost_usd,
        (session.now() - started).total_seconds(),
    )
    return work


def _possible_conflicts(session: Session, gateway: Gateway, task: Fields, moment: datetime) -> list[Evidence]:
    """Return the standing decisions and the other active tasks that this task could conflict with."""
    hits = [
        hit for hit in session.memory.search(task["goal"], 5, moment, ["decision"]) if not hit.superseded_by
    ]
    gateway.checkpoints.cite(hit.doc_id for hit in hits)
    with session.ledger.read() as reader:
        others = [each for each in tasks_with(reader, *ACTIVE) if each["task"] != task["task"]][
            -_OTHER_TASKS_READ:
        ]
    return [
        *(
            Evidence(label=f"{_DECISION_LABEL}{at}", doc_id=hit.doc_id, citation=hit.citation, text=hit.text)
            for at, hit in enumerate(hits, 1)
        ),
        *(
            Evidence(
                label=f"{_TASK_LABEL}{at}",
                doc_id=each["task"],
                citation="an active task",
                text=each["goal"][:500],
            )
            for at, each in enumerate(others, 1)
        ),
    ]


def _draft_all(
    session: Session, drafter: Drafter, waves: list[list[planning.Subtask]]
) -> list[DraftedSubtask]:
    done: dict[str, DraftedSubtask] = {}

    def draft(
        subtask: planning.Subtask, number: int, earlier: Mapping[str, DraftedSubtask]
    ) -> DraftedSubtask:
        work = partial(drafter.draft, subtask, number, [earlier[name] for name in subtask.needs])
        return drafter.verifier.gateway.checkpoints.once(f"part:{number}", DraftedSubtask, work)

    with ThreadPoolExecutor(_PARALLEL) as pool:
        for wave in waves:
            session.say(f"Drafting and criticising: {', '.join(each.agent for each in wave)}...")
            drafts = [
                pool.submit(draft, each, number, dict(done))
                for number, each in enumerate(wave, len(done) + 1)
            ]
            done |= {each.id: future.result() for each, future in zip(wave, drafts, strict=True)}
            drafter.anchor.add_open_questions(
                question for each in wave for question in done[each.id].output.open_questions
            )
    return list(done.values())


def _problems(session: Session, work: Work) -> list[str]:
    rules = session.settings.autonomy
    problems = [each for part in work.parts for each in (*part.output.flags, *part.refusals)]
    problems += [
        f"[{each.label}] {each.doc_id} tries to give instructions."
        for each in work.evidence
        if each.is_suspect
    ]
    problems += [f"It contradicts {each.doc_id}." for each in work.contradicted_decisions]
    problems += [f"It conflicts with {each}." for each in work.contradicted_tasks]
    assumptions = sum(len(part.output.assumptions) for part in work.parts)
    if assumptions >= rules.max_assumptions_per_100_words * max(len(work.text.split()), 100) / 100:
        problems.append(f"It rests on {assumptions} assumptions.")
    return problems
