"""The table of the times that an agent got better or worse with no new variant."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.results.verdicts.attempts import ACCURACY, BRIER, LOSS
from kobo.results.verdicts.edges import Differences
from kobo.results.verdicts.periods import periods_of
from kobo.results.verdicts.team_record import TeamRecord
from kobo.scoring.changes import BETTER, WORSE, find_changes
from kobo.scoring.numbers.losses import loss_ratio
from kobo.scoring.running_sums import MOMENT, ratio
from kobo.settings import ReportSettings

TEAMMATES, OWN_RECORD = "teammates", "its own record"
# The calls that raise an alarm overstate the change, so later calls need show only this share of it.
_HELD_SHARE = 1 / 3
# In tolerances. A failure counts as this.
_WIDEST_MISS = 100
AGENT_CHANGES = Table(
    "agent_changes",
    "Each time that an agent got better or worse with no new variant.",
    [
        Column("agent", "str", "The agent's name.", is_promised=True),
        Column("variant", "str", "The variant that changed, if it has one.", is_promised=True),
        Column(
            "found_at",
            MOMENT,
            "When there was first enough evidence to report the change (UTC).",
            is_promised=True,
        ),
        Column("direction", "str", "better or worse.", is_promised=True),
        Column("began_at", MOMENT, "About when the change began."),
        Column("against", "str", "teammates, or its own record where nobody shared its questions."),
        Column(
            "measure",
            "str",
            "accuracy, with failures as wrong calls, brier, or loss as a share of its own plus a teammate's.",
        ),
        Column("before", float, "That measure before the change."),
        Column("after", float, "The same from then until its next change, or today."),
        Column(
            "has_held", bool, "False if its later calls went back to the old level, as after a run of luck."
        ),
    ],
    checks=Suite(
        required=["agent", "found_at"], shares=["before", "after"], one_of={"direction": (BETTER, WORSE)}
    ),
    highlights=Highlights(
        order="found_at desc", figures={"changes for the worse": "count_if(direction = 'worse')"}
    ),
)


def change_in_words(change: Any) -> str:
    """A sentence about a row of `agent_changes`."""
    if change.measure == BRIER:
        what = f"its Brier score went from {change.before:.2f} to {change.after:.2f}"
    elif change.measure == LOSS:
        before, after = (loss_ratio(1 - 2 * share) for share in (change.before, change.after))
        what = f"its loss went from {before:.2f} to {after:.2f} times its teammates'"
    else:
        what = f"it went from {change.before:.0%} right to {change.after:.0%}"
    doubt = " Its questions may have changed instead." if change.against == OWN_RECORD else ""
    return f"{change.agent} probably got {change.direction} around {change.began_at:%Y-%m-%d}: {what}.{doubt}"


def changes_in(record: TeamRecord, team: Differences, rules: ReportSettings) -> pd.DataFrame:
    """A team's rows of `agent_changes`, with their `series`. Undated calls are left out."""
    rows = record.rows.assign(period=periods_of(record.rows, record.questions, is_batch=False))
    is_new = team.count > 0
    shared = rows.iloc[team.row[is_new]].assign(value=team.hardest[is_new], against=TEAMMATES)
    shared = shared.assign(own=_own_scores(shared, record.questions))
    alone = rows.drop(shared.index[shared["day"] == team.day[is_new]])
    watched = pd.concat(
        [
            shared.assign(day=team.day[is_new]),
            alone.assign(value=alone["score"], own=alone["score"], against=OWN_RECORD),
        ]
    )
    watched = watched[~watched["is_undated"]].sort_values(["day", "made_at"], kind="stable")
    found = [
        {"series": series, "against": against} | each
        for (series, against), own in watched.groupby(["series", "against"])
        for each in _changes_of(own, rules)
    ]
    table = pd.DataFrame(found, columns=[*AGENT_CHANGES.column_names, "series"])
    return table.astype({"found_at": MOMENT, "series": int}).sort_values("found_at", kind="stable")


def _own_scores(rows: pd.DataFrame, questions: pd.DataFrame) -> np.ndarray:
    """A score of each attempt that no teammate can move, and that moves about as far as its lead does.

    A lead in loss is about half the log of the ratio of two losses. The tolerance gives the loss a scale.
    """
    misses = ratio(rows["loss"].to_numpy(float), questions["tolerance"].to_numpy(float)[rows["place"]])
    of_numbers = -np.log(np.nan_to_num(misses, nan=_WIDEST_MISS).clip(1 / _WIDEST_MISS, _WIDEST_MISS)) / 2
    return np.where(rows["is_number"], of_numbers, rows["score"])


def _changes_of(rows: pd.DataFrame, rules: ReportSettings) -> Iterator[dict[str, Any]]:
    value, score, period, day = (rows[name].to_numpy() for name in ("value", "own", "period", "day"))
    changes = list(find_changes(value, score, period, day, rules))
    for change, end in zip(changes, [*(each.onset for each in changes[1:]), len(rows)], strict=False):
        before, after = rows.iloc[change.first : change.onset], rows.iloc[change.onset : end]
        usual, later = before["value"].mean(), value[change.found + 1 : end]
        alarming = value[change.onset : change.found + 1].mean() - usual
        measure = BRIER if after["brier"].notna().all() and before["brier"].notna().any() else ACCURACY
        if after["is_number"].all() and (after["against"] == TEAMMATES).all():
            measure = LOSS
        figures = {ACCURACY: rows["grade"], BRIER: rows["brier"], LOSS: 1 - rows["score"]}[measure]
        found = rows.iloc[change.found]
        yield {
            "agent": found["agent"],
            "variant": found["variant"],
            # A teammate's grade may have come on a later day than its own.
            "found_at": max(
                rows["resolved_at"].iloc[: change.found + 1].max(), pd.Timestamp(found["day"], unit="D")
            ),
            "direction": change.direction,
            "began_at": after["made_at"].iloc[0],
            "measure": measure,
            "before": figures.iloc[change.first : change.onset].mean(),
            "after": figures.iloc[change.onset : end].mean(),
            "has_held": len(later) < rules.change_min_calls
            or (later.mean() - usual) / alarming >= _HELD_SHARE,
        }
