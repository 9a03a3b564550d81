"""One team's record as arrays: its variants, which of them was in use on each day, and their attempts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kobo.results.numbers.forecasts import losses_of
from kobo.results.positions import places_of
from kobo.results.verdicts.attempts import NO_VARIANT, attempts
from kobo.results.verdicts.periods import day_numbers
from kobo.scoring.evidence import Looks, Tally
from kobo.scoring.numbers.losses import mean_leads
from kobo.scoring.running_sums import ratio

# A few calls with no variant, as from a council, do not mean that the agent's variant has changed.
_STRAY_CALLS = 10


class TeamRecord:
    """`variants` has a row for each agent and variant. `series` in the other frames is a row of it.

    `rows` are the team's `attempts`, with the `day` on which each became known and its `score`: `scores_of`
    them. `days` are those on which a call was made or graded. `in_use` holds a series for each agent and day,
    or -1 before its first call, and `side_by_side` how many were in use together.
    """

    def __init__(self, name: str, calls: pd.DataFrame, questions: pd.DataFrame) -> None:
        self.name, self.questions = name, questions
        calls = calls.assign(variant=calls["variant"].fillna(NO_VARIANT))
        groups = calls.groupby(["agent", "variant"])
        self.variants = groups.size().index.to_frame(index=False)
        self.variants["member"], self.agents = pd.factorize(self.variants["agent"])
        rows = self.with_series(attempts(calls, questions))
        self.rows = rows.assign(day=day_numbers(rows["resolved_at"]), score=scores_of(rows))
        made = calls[["made_at", "state"]].assign(series=groups.ngroup(), day=day_numbers(calls["made_at"]))
        self.days = np.union1d(made["day"].unique(), self.rows["day"].unique())
        self.active_days = pd.concat(
            [made[["series", "day"]], self.rows[["series", "day"]]]
        ).drop_duplicates()
        series, day = (self.rows[name].to_numpy() for name in ("series", "day"))
        self._tally = Tally(series, day, day, np.ones(len(day)))
        self.in_use, self.side_by_side = self._in_use(made)

    def with_series(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of these rows that are the team's, with their `series` and their agent's index, `member`."""
        numbered = self.variants.assign(series=self.variants.index)
        return rows.assign(variant=rows["variant"].fillna(NO_VARIANT)).merge(
            numbered, on=["agent", "variant"]
        )

    def count(self, looks: Looks) -> np.ndarray:
        return self._tally.count(self._tally.stretches(looks))

    def mean(self, values: pd.Series, looks: Looks) -> np.ndarray:
        """The mean at each look of a value that the rows have, over those where it is not NaN."""
        stretches, is_known = self._tally.stretches(looks), values.notna().to_numpy(float)
        total, known = (
            self._tally.total(each, stretches) for each in (values.fillna(0).to_numpy(float), is_known)
        )
        return ratio(total, known).round(12)

    def _is_stray(self, made: pd.DataFrame) -> pd.Series:
        """Whether each call is one of the first few with no variant, since one that named its variant."""
        made = made.assign(is_named=(self.variants["variant"] != NO_VARIANT).to_numpy()[made["series"]])
        made = made.sort_values(["made_at", "is_named"], kind="stable")
        named_so_far = made.groupby("member")["is_named"].cumsum()
        since_named = made.groupby(["member", named_so_far]).cumcount()
        return ((named_so_far > 0) & since_named.between(1, _STRAY_CALLS)).sort_index()

    def _in_use(self, made: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The variant of each agent's latest call. Of several at one moment, the best so far stands."""
        made = made.assign(member=self.variants["member"].to_numpy()[made["series"]])
        # A failure may not name its variant, and a replay says nothing about what runs today.
        is_telling = ~made["state"].isin(("failed", "replay")) & ~self._is_stray(made)
        first_telling = made["made_at"].where(is_telling).groupby(made["member"]).transform("min")
        made = made[is_telling | ~(made["made_at"] >= first_telling)]
        latest = made[made["made_at"] == made.groupby(["member", "day"])["made_at"].transform("max")]
        latest = latest.drop_duplicates(["series", "day"]).sort_values(["member", "day", "series"])
        ties = latest.groupby(["member", "day"]).size()
        first_row = np.full((len(self.agents), len(self.days)), -1)
        member, day = (ties.index.get_level_values(level) for level in (0, 1))
        first_row[member, self.days.searchsorted(day)] = np.cumsum(ties) - ties
        first_row = np.maximum.accumulate(first_row, axis=1)
        series = latest["series"].to_numpy()
        in_use, tied = (
            np.append(each, none)[first_row] for each, none in ((series, -1), (ties.repeat(ties), 0))
        )
        best = np.full(in_use.shape, -np.inf)
        for rank in range(tied.max() if tied.max() > 1 else 0):
            cells = np.nonzero(tied > max(rank, 1))
            rival = series[first_row[cells] + rank]
            score = self.mean(self.rows["score"], Looks(rival, self.days[cells[1]]))
            in_use[cells] = np.where(score > best[cells], rival, in_use[cells])
            best[cells] = np.fmax(best[cells], score)
        return in_use, tied


def scores_of(rows: pd.DataFrame) -> pd.Series:
    """How well each attempt did, from 0 to 1: its grade, or 1 less its Brier score.

    A loss means nothing by itself. So on a number that others tried too, it is the lead over them.
    """
    numbers = rows[rows["is_number"]]
    place, series = numbers["place"].to_numpy(), numbers["series"].to_numpy()
    lead = pd.Series(mean_leads(losses_of(numbers), place, series, np.ones(len(place))), numbers.index)
    return (1 - rows["brier"]).fillna((1 + lead) / 2).fillna(rows["grade"])


def team_records(calls: pd.DataFrame, questions: pd.DataFrame, teams: pd.DataFrame) -> Iterator[TeamRecord]:
    team = teams["team"].to_numpy(object)[places_of(calls["agent"], teams["agent"])]
    for name, own in calls.groupby(team):
        yield TeamRecord(str(name), own, questions)
