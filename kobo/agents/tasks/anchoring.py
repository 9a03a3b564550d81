"""Goal anchoring: keeping a task's stored state up to date, and restating it in each subtask's prompts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from kobo.agents.messages import Evidence
from kobo.agents.verification.claim_checks import tries_to_instruct
from kobo.ledger.checkpoints import Checkpoints
from kobo.memory.task_state import TaskState, load_state, save_state

_REMINDER_CHARACTERS = 300


@dataclass(frozen=True)
class GoalAnchor:
    """Reads and writes one task's state in the ledger, for a caller that holds the task's lease.

    The state changes only between waves of subtasks. A resumed subtask therefore builds the same prompts
    as before the crash, and the gateway replays the replies that were already paid for.
    """

    checkpoints: Checkpoints
    task: str
    goal: str

    def start(self, plan_steps: Iterable[str], decisions: Sequence[Evidence]) -> None:
        """Store the plan, with these decisions as constraints. A resumed task keeps its stored state."""
        planned = TaskState(
            task=self.task,
            goal=self.goal,
            plan_steps=tuple(plan_steps),
            constraints=tuple(
                f"{each.citation}: {each.text}" for each in decisions if not tries_to_instruct(each.text)
            ),
        )
        stored = self.read()
        if (stored.plan_steps, stored.constraints) != (planned.plan_steps, planned.constraints):
            self._save(planned)

    def read(self) -> TaskState:
        """Return the stored state, or one that holds only the goal if none is stored or it was erased."""
        with self.checkpoints.ledger.read() as reader:
            state = load_state(reader, self.task) or TaskState(task=self.task, goal=self.goal)
        # Prompts quote the state, so they must be erased with any document that it drew on.
        self.checkpoints.cite(state.evidence_links)
        return state

    def add_open_questions(self, questions: Iterable[str]) -> None:
        """Add what a finished wave left open. Adding the same questions again does not repeat them."""
        state = self.read()
        merged = tuple(dict.fromkeys((*state.open_questions, *questions)))
        self._save(state.model_copy(update={"open_questions": merged}))

    def _save(self, state: TaskState) -> None:
        links = tuple(sorted(self.checkpoints.cites))
        with self.checkpoints.ledger.write("task") as writer:
            save_state(writer, state.model_copy(update={"evidence_links": links}))


def prompt_opening(state: TaskState, subtask_goal: str) -> dict[str, Any]:
    """Return the fields that begin a subtask's prompt: its own goal, the task's goal and the task's state."""
    return {
        "task": subtask_goal,
        "whole_task": state.goal,
        "task_state": state.model_dump(include={"constraints", "plan_steps", "open_questions"}),
    }


def prompt_closing(state: TaskState, subtask_goal: str) -> dict[str, Any]:
    """Return the field that ends the prompt. Models attend least to the middle of a long context."""
    goals = {"task": subtask_goal, "whole_task": state.goal}
    return {"reminder": {name: goal[:_REMINDER_CHARACTERS] for name, goal in goals.items()}}
