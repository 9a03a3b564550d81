"""Why a council or a task did not finish, and whether trying it again as things stand could help."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from kobo.base.errors import KoboError
from kobo.llm.budget import OverBudget
from kobo.llm.gateway import KeyRejected


class Obstacle(StrEnum):
    """A cause that waiting does not remove. `circumstances.py` says which changes might."""

    PAST_RESOLVE_BY = "past its resolve_by"
    NO_PRICES = "no prices"
    NO_MEMBERS = "no members"
    ABSTENTIONS = "members abstained"
    BAD_PERSONA = "bad persona"
    NO_MODEL = "no model"
    KEY_REJECTED = "key rejected"
    RUN_BUDGET = "over its budget"
    MONTH_BUDGET = "over the month's budget"


class Blocked(KoboError):
    def __init__(self, message: str, obstacle: Obstacle) -> None:
        super().__init__(message)
        self.obstacle = obstacle

    def __reduce__(self) -> tuple[type["Blocked"], tuple[str, Obstacle]]:
        # A caller's process pool sends the error back by pickling it.
        return type(self), (str(self), self.obstacle)


@contextmanager
def blocked_by(obstacle: Obstacle) -> Iterator[None]:
    """Name the obstacle behind any KoboError in the block.

    So open the ledger and the snapshot before it, since their failures may pass.
    """
    try:
        yield
    except KoboError as error:
        raise Blocked(str(error), obstacle) from None


@dataclass(frozen=True)
class Setback:
    """A council or a task that did not finish. Without an obstacle, a later try may well succeed."""

    # The id of its question, task or write.
    name: str
    reason: str
    obstacle: Obstacle | None = None
    # What the month had spent and reserved when its budget ran out.
    month_spent_usd: float | None = None

    @classmethod
    def of_error(cls, name: str, error: KoboError) -> "Setback":
        if isinstance(error, Blocked):
            return cls(name, str(error), error.obstacle)
        if isinstance(error, OverBudget):
            obstacle = Obstacle.RUN_BUDGET if error.month_spent_usd is None else Obstacle.MONTH_BUDGET
            return cls(name, str(error), obstacle, error.month_spent_usd)
        return cls(name, str(error), Obstacle.KEY_REJECTED if isinstance(error, KeyRejected) else None)
