"""A task's working memory, which `agents.tasks.anchoring` keeps. Each save is a new version in the ledger."""

from pydantic import BaseModel, ConfigDict

from kobo.ledger.reading import Reader
from kobo.ledger.writing import Writer
from kobo.records.ledger_schema import TASK_STATE


class TaskState(BaseModel):
    model_config = ConfigDict(frozen=True)

    task: str
    goal: str
    constraints: tuple[str, ...] = ()
    plan_steps: tuple[str, ...] = ()
    open_questions: tuple[str, ...] = ()
    # The ids of the documents that the task has read.
    evidence_links: tuple[str, ...] = ()


def save_state(writer: Writer, state: TaskState) -> None:
    """Store a new version of the state. It cites its evidence, so that forgetting a document erases it."""
    writer.append(
        TASK_STATE, [state.model_dump(mode="json") | {"cites": list(state.evidence_links)}], can_restore=True
    )


def load_state(reader: Reader, task: str) -> TaskState | None:
    return next(map(TaskState.model_validate, reader.current(TASK_STATE, [task])), None)
