"""Giving every variant of a team its verdict, on any days, from what was known by the end of each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kobo.results.verdicts.agent_changes import changes_in
from kobo.results.verdicts.edges import advantage, from_constants, from_teammates
from kobo.results.verdicts.periods import batch_days, day_numbers
from kobo.results.verdicts.team_record import TeamRecord
from kobo.scoring.changes import BETTER
from kobo.scoring.evidence import BEFORE_ANY_DAY, Looks
from kobo.scoring.verdicts import (
    CHEAP,
    DROP,
    IN_DOUBT,
    IS_THE_BASELINE,
    KEEP,
    NOTHING_TO_COMPARE,
    UNSURE,
    Circumstances,
    evidence_needed,
    is_unbeaten,
    verdicts,
)
from kobo.settings import ReportSettings


class Judge:
    """With `baseline`, that agent takes the place of the constant answers."""

    def __init__(
        self,
        record: TeamRecord,
        graded_calls: pd.DataFrame,
        rules: ReportSettings,
        baseline: str | None = None,
    ) -> None:
        self.record, self.rules, self.baseline = record, rules, baseline
        self.team = from_teammates(record)
        self.base = (
            from_teammates(record, baseline) if baseline else from_constants(record, graded_calls, rules)
        )
        self.changes = changes_in(record, self.team, rules)

    def in_use_on(self, days: np.ndarray) -> pd.DataFrame:
        """A row for each agent's variant in use on each of these of the record's days, with its verdict."""
        record = self.record
        first, end = batch_days(record.rows, self.rules)
        is_batch = (first <= days) & (days < end)
        parts = []
        for batch in np.unique(is_batch):
            columns = record.days.searchsorted(days[is_batch == batch])
            member, place = np.nonzero(record.in_use[:, columns] >= 0)
            looks = Looks(record.in_use[member, columns[place]], record.days[columns[place]])
            parts.append(self._since_last_change(looks, bool(batch)))
        return pd.concat(parts, ignore_index=True)

    def _since_last_change(self, looks: Looks, is_batch: bool) -> pd.DataFrame:
        """After a change the evidence starts again. A verdict stands unless later calls go against it."""
        if self.changes.empty:
            return self._judged(looks, is_batch)
        changes = self.changes[["series", "direction"]].assign(day=day_numbers(self.changes["found_at"]))
        last = pd.merge_asof(
            pd.DataFrame({"series": looks.series, "day": looks.day}).reset_index().sort_values("day"),
            changes.assign(after=changes["day"]),
            on="day",
            by="series",
        ).sort_values("index", ignore_index=True)
        # Both readings are made at once, since they rest on the same running sums.
        count = len(looks.day)
        after = np.append(np.full(count, BEFORE_ANY_DAY), last["after"].fillna(BEFORE_ANY_DAY).to_numpy(int))
        both = Looks(np.tile(looks.series, 2), np.tile(looks.day, 2), after)
        judged = self._judged(both, is_batch, reading=np.repeat([0, 1], count))
        whole, since = judged[:count], judged[count:].reset_index(drop=True)
        is_waiting = last["direction"].notna() & (since["verdict"] == UNSURE)
        is_waiting &= ~since["reason"].isin((IS_THE_BASELINE, IN_DOUBT, CHEAP, NOTHING_TO_COMPARE))
        is_better = last["direction"] == BETTER
        is_borne_out = whole["verdict"] == np.where(is_better, KEEP, DROP)
        moved = (since["score"] - whole["score"]) * np.where(is_better, 1, -1)
        has_passed = (since["attempts"] >= self.rules.change_min_calls) & (moved < whole["drop_gap"])
        since.loc[is_waiting, "reason"] = (
            "it got " + last["direction"] + ", and its calls since are not enough"
        )
        stands = last["direction"].isna() | (is_waiting & (is_borne_out | has_passed))
        columns = ["verdict", "reason", "calls_to_go"]
        return whole.assign(**{name: whole[name].where(stands, since[name]) for name in columns})

    def _judged(self, looks: Looks, is_batch: bool, reading: np.ndarray | int = 0) -> pd.DataFrame:
        """A look is set beside its teammates' looks of the same day and `reading`."""
        record, rules, rows = self.record, self.rules, self.record.rows
        base, team = (advantage(record, each, looks, is_batch, rules) for each in (self.base, self.team))
        base = replace(base, is_doubtful=record.mean(rows["is_doubtful"], looks) > rules.doubtful_share)
        day, attempts = record.days.searchsorted(looks.day), record.count(looks)
        is_forecaster = record.mean(rows["brier"].notna(), looks) > 0.5
        # Variants that stand side by side each count, since the best of them was picked.
        team_size = record.side_by_side.sum(axis=0)[day]
        together = day + reading * len(record.days)
        _, is_cheap = is_unbeaten(together, team.mean, record.mean(rows["cost_usd"], looks))
        drop_gap = np.where(is_forecaster, rules.drop_brier_gap, rules.drop_gap)
        is_baseline = (record.variants["agent"] == self.baseline).to_numpy()[looks.series]
        given = Circumstances(
            together, attempts, team_size, drop_gap, is_cheap, bool(self.baseline), is_baseline
        )
        verdict, reason = verdicts(base, team, given, rules)
        trailing = np.where(team.mean <= -drop_gap, team.behind, -np.inf)
        nearest = np.maximum.reduce([np.where(base.n > 0, base.ahead, team.ahead), base.behind, trailing])
        return pd.DataFrame(
            {
                "series": looks.series,
                "day": looks.day,
                "verdict": verdict,
                "reason": reason,
                "attempts": attempts,
                "score": record.mean(rows["score"], looks),
                "drop_gap": drop_gap,
                "edge": team.mean,
                "shared": team.n,
                "calls_to_go": np.where(
                    verdict == UNSURE,
                    _calls_to_go(attempts, nearest, evidence_needed(team_size, rules)),
                    np.nan,
                ),
            }
        )


def _calls_to_go(calls: np.ndarray, evidence: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """How many more calls the log of the evidence takes at its pace so far, if it has one."""
    has_pace = (evidence > np.log(1.5)) & (evidence < needed)
    return np.divide(calls * (needed - evidence), evidence, out=np.full(len(calls), np.nan), where=has_pace)
