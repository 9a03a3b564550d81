"""One agent's profile: its standing, variants, contexts, calibration, credit and reviews."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kobo.base.errors import unknown_name
from kobo.results.verdicts.agent_changes import change_in_words
from kobo.scoring.forecasts.metrics import confidence_bin
from kobo.scoring.intervals import wilson_interval
from kobo.serving.browsing.call_index import CallIndex
from kobo.serving.browsing.ranking import all_standings
from kobo.serving.published import Published
from kobo.serving.report import build_report
from kobo.warehouse.snapshot import Snapshot

Row = dict[str, Any]
_MOST_VALUES = 15
_SMALL_TABLES = ("credit_by_agent", "override_rates", "autonomy_scores")


@dataclass(frozen=True)
class AgentProfile:
    # Its row of `standings`.
    standing: Row
    # Its rows of `variant_report`, the one in use first.
    variants: list[Row]
    changes: list[str]
    # Its accuracy with the commonest values of each name that splits its calls.
    contexts: dict[str, list[Row]]
    # Its reliability diagram's points: the `bin`, the mean confidence `said`, the share `right`, and `n`.
    calibration_bins: list[Row]
    # Its rows of credit_by_agent and autonomy_scores.
    credit: list[Row]
    autonomy: list[Row]
    # Its row of override_rates, if it has one.
    override_rates: Row | None
    review_count: int
    override_count: int

    @property
    def calibration(self) -> Row | None:
        """Its mean confidence, its accuracy on those calls, and their expected calibration error."""
        if not self.calibration_bins:
            return None
        bins = pd.DataFrame(self.calibration_bins)
        means = {"said": bins["said"], "right": bins["right"], "error": (bins["said"] - bins["right"]).abs()}
        return {name: np.average(values, weights=bins["n"]) for name, values in means.items()}


class AgentProfiles:
    """Get it with `published.once(AgentProfiles)`."""

    def __init__(self, published: Published) -> None:
        self._published, snapshot = published, published.snapshot
        self._tables = {name: snapshot.table(name) for name in _SMALL_TABLES if name in snapshot.files}
        self._tables["calibration_bins"] = _calibration_bins(snapshot)

    def of(self, agent: str) -> AgentProfile:
        published = self._published
        everyone, report = published.once(all_standings), published.once(build_report)
        if not (standing := _rows_of(everyone, agent)):
            raise unknown_name("agent", agent, everyone["agent"])
        rows = {name: _rows_of(table, agent) for name, table in self._tables.items()}
        variants = report.variants[report.variants["agent"] == agent].query("is_in_use or n > 0")
        changes = report.changes[report.changes["agent"] == agent].sort_values("found_at", ascending=False)
        reviews = published.scorer.reviews(agent)
        is_current = reviews.counts_until > np.datetime64(published.snapshot.computed_at)
        return AgentProfile(
            standing=standing[0],
            variants=_rows_of(variants.sort_values(["is_in_use", "last_graded_at"], ascending=False), agent),
            changes=list(map(change_in_words, changes.itertuples())),
            contexts=self._contexts(agent),
            calibration_bins=rows["calibration_bins"],
            credit=rows.get("credit_by_agent", []),
            autonomy=rows.get("autonomy_scores", []),
            override_rates=next(iter(rows.get("override_rates", [])), None),
            review_count=int(is_current.sum()),
            override_count=int(reviews.is_override[is_current].sum()),
        )

    def _contexts(self, agent: str) -> dict[str, list[Row]]:
        graded = self._published.once(CallIndex).graded
        level = self._published.snapshot.settings.credibility.interval_level
        places = np.flatnonzero(graded.rows["agent"] == agent)
        own, found = graded.rows.iloc[places], {}
        for name, labels in graded.labels.items():
            records = own.groupby(labels[places], observed=True).agg(
                accuracy=("grade", "mean"), n=("grade", "size"), observations=("share", "sum")
            )
            if len(records) > 1:
                records = records.nlargest(_MOST_VALUES, "n").sort_values("accuracy", ascending=False)
                low, high = wilson_interval(records["accuracy"], records["observations"], level)
                found[name] = records.assign(value=records.index, low=low, high=high).to_dict("records")
        return found


def _rows_of(table: pd.DataFrame, agent: str) -> list[Row]:
    return table[table["agent"] == agent].to_dict("records")


def _calibration_bins(snapshot: Snapshot) -> pd.DataFrame:
    """The same calls in the same bins as the calibration error of `calibration_summary`."""
    calls = snapshot.table("calibrated_calls", ["agent", "confidence", "calibrated", "grade"]).dropna()
    bins = confidence_bin(calls["confidence"].to_numpy(), snapshot.settings.metrics.ece_bins)
    return (
        calls.assign(bin=bins)
        .groupby(["agent", "bin"], as_index=False)
        .agg(said=("confidence", "mean"), right=("grade", "mean"), n=("grade", "size"))
    )
