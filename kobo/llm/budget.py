"""Budgets. The most that a call can cost is reserved before it, so parallel calls cannot pass a cap."""

import threading
from dataclasses import dataclass, field
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from kobo.base.errors import KoboError
from kobo.ledger.leases import hashed_name
from kobo.ledger.store import Ledger
from kobo.ledger.tables import reservations


class OverBudget(KoboError):
    """The next model call could take the run or the month past its cap."""

    def __init__(self, message: str, month_spent_usd: float | None = None) -> None:
        super().__init__(message)
        # What the month had spent and reserved, if its cap was the one in the way.
        self.month_spent_usd = month_spent_usd


@dataclass
class Budget:
    """Caps the spending of one run, and of the month.

    A reservation that is never settled, as after a kill, counts in full: the call may have been billed.
    """

    ledger: Ledger
    # The run that `run_cap_usd` applies to: a council, a task or a whole replay.
    scope: str
    run_cap_usd: float
    month_cap_usd: float
    _in_flight: int = 0
    _settled: threading.Condition = field(default_factory=threading.Condition)

    def reserve(self, usd: float) -> str:
        """Reserve the most that a call can cost and return the reservation's id, or raise `OverBudget`."""
        with self._settled:
            while True:
                try:
                    reservation = self._insert(usd)
                except OverBudget:
                    # Calls under way will cost less than they reserved.
                    if not self._in_flight:
                        raise
                    self._settled.wait()
                else:
                    self._in_flight += 1
                    return reservation

    def settle(self, reservation: str, usd: float) -> None:
        """Replace a reservation's amount with what the call really cost."""
        try:
            with self.ledger.change() as connection:
                connection.execute(
                    update(reservations).where(reservations.c.id == reservation).values(usd=usd)
                )
        finally:
            with self._settled:
                self._in_flight -= 1
                self._settled.notify_all()

    def spent_usd(self) -> float:
        with self.ledger.read() as reader:
            return _total(reader.connection, reservations.c.scope == hashed_name(self.scope))

    def _insert(self, usd: float) -> str:
        row = {"id": uuid4().hex, "month": _month(self.ledger), "scope": hashed_name(self.scope)}
        with self.ledger.change() as connection:
            for column, cap, name in (
                ("scope", self.run_cap_usd, "run"),
                ("month", self.month_cap_usd, "month"),
            ):
                spent = _total(connection, reservations.c[column] == row[column])
                if usd and spent + usd > cap:
                    raise OverBudget(
                        f"This {name} has spent ${spent:.2f} of its ${cap:.2f}, and the next call could cost "
                        f"${usd:.2f}. Raise models.{name}_budget_usd and run it again: nothing is "
                        "paid for twice.",
                        spent if name == "month" else None,
                    )
            connection.execute(insert(reservations).values(usd=usd, **row))
        return row["id"]


def month_spending_usd(ledger: Ledger) -> float:
    """What this month's model calls have cost, including the reservations that are not yet settled."""
    with ledger.read() as reader:
        return _total(reader.connection, reservations.c.month == _month(ledger))


def _month(ledger: Ledger) -> str:
    return f"{ledger.clock():%Y-%m}"


def _total(connection: Connection, condition: ColumnElement[bool]) -> float:
    return connection.scalar(select(func.sum(reservations.c.usd)).where(condition)) or 0.0
