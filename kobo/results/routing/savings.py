"""What routing would have saved on some rows of `routed_questions`, and at what loss."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from kobo.base.plurals_and_lists import counted
from kobo.results.routing.logs import labels_of
from kobo.results.routing.routed_questions import ROUTED_QUESTIONS
from kobo.results.table import Table
from kobo.warehouse.snapshot import Snapshot


@dataclass(frozen=True)
class Savings:
    """Means over the settled questions, routed and in full. Costs are None if most have none."""

    questions: int
    has_answers: bool
    accuracy: float
    full_accuracy: float
    calls: float
    full_calls: float
    cost_usd: float | None
    full_cost_usd: float | None

    @classmethod
    def of(cls, routed: pd.DataFrame) -> "Savings | None":
        """None if no question past the warm-up has an outcome."""
        settled = routed[routed["grade"].notna()]
        if settled["is_warm_up"].all():
            return None
        # A routed question whose own calls have no cost would look free.
        costed = settled[settled["cost_usd"].notna()]
        has_costs = 2 * len(costed) > len(settled) and costed["full_cost_usd"].sum() > 0
        return cls(
            questions=len(settled),
            has_answers=bool(settled["has_answers"].iloc[0]),
            accuracy=settled["grade"].mean(),
            full_accuracy=settled["full_grade"].mean(),
            calls=settled["calls"].mean(),
            full_calls=settled["full_calls"].mean(),
            cost_usd=costed["cost_usd"].mean() if has_costs else None,
            full_cost_usd=costed["full_cost_usd"].mean() if has_costs else None,
        )

    @property
    def rival(self) -> str:
        """What `full_accuracy` is the accuracy of."""
        return "with all the calls that were made" if self.has_answers else "for the best agent so far"

    def __str__(self) -> str:
        on = f"on {counted(self.questions, 'question')}"
        if self.calls == self.full_calls:
            return f"Routing would have saved nothing {on}: a few agents were never sure enough to stop at."
        saved = f"{1 - self.calls / self.full_calls:.0%} of the calls"
        if self.cost_usd is not None and self.full_cost_usd:
            each = f"{dollars(self.cost_usd)} a question against {dollars(self.full_cost_usd)}"
            saved = f"{1 - self.cost_usd / self.full_cost_usd:.0%} of the cost ({each}) and {saved}"
        return (
            f"Routing would have saved {saved} {on}. It would have been right {self.accuracy:.1%} "
            f"of the time, against {self.full_accuracy:.1%} {self.rival}."
        )


def dollars(amount: float) -> str:
    return (
        f"${amount:,.2f}"
        if amount >= 1 or not amount
        else f"${amount:.{max(2, 2 - int(f'{amount:e}'[-3:]))}f}"
    )


def routed_in(
    snapshot: Snapshot, context: Mapping[str, str], table: Table = ROUTED_QUESTIONS
) -> pd.DataFrame:
    """The routed questions that have all of this context. An earlier release published none."""
    if table.name not in snapshot.files:
        return table.frame([])
    routed, wanted = snapshot.table(table.name), set(labels_of(context))
    matching = [each for each in routed["context"].unique() if wanted.issubset(labels_of(json.loads(each)))]
    return routed[routed["context"].isin(matching)]


def savings_by_team(routed: pd.DataFrame) -> Iterator[tuple[str, Savings]]:
    for (team, _), rows in routed.groupby(["team", "has_answers"]):
        if savings := Savings.of(rows):
            yield str(team), savings
