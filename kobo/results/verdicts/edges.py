"""Each call's difference from its teammates or a baseline, and the evidence that those add up to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.results.numbers.forecasts import losses_of
from kobo.results.positions import placed, sides_of
from kobo.results.verdicts.baseline import ConstantGrades, brier_of_past_shares
from kobo.results.verdicts.periods import periods_of
from kobo.results.verdicts.team_record import TeamRecord
from kobo.scoring.evidence import Looks, Tally
from kobo.scoring.numbers.losses import mean_leads
from kobo.scoring.running_sums import ratio
from kobo.scoring.verdicts import Advantage
from kobo.settings import ReportSettings

# The baselines of a forecaster. Any other constant has a Brier score within 0.0025 of one of these.
_CONSTANT_CHANCES = np.array([0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.98])


@dataclass(frozen=True)
class Differences:
    """How far some of a team's attempts were above a comparator, or above each of several.

    `row` is the attempt, and `day` when the difference became known. An element whose `count` is 0 holds
    changes to an earlier one, as when another teammate answers later.
    """

    row: np.ndarray
    day: np.ndarray
    count: np.ndarray
    # The share of the grades behind it that are in doubt: the teammates', or against a constant its own.
    doubt: np.ndarray
    # An array for each comparator, the hardest to beat first. They are made one at a time to save memory.
    values: Callable[[], Iterable[np.ndarray]]
    # Among how many comparators the hardest was picked.
    choices: np.ndarray

    @property
    def hardest(self) -> np.ndarray:
        return next(iter(self.values()))


def from_teammates(record: TeamRecord, only: str | None = None) -> Differences:
    """Differences from the mean of the other agents on each question, or `only` from the one named.

    A teammate is represented by its variant in use, or else by the mean of those that answered. Where both
    sides state probabilities the difference is of Brier scores, on a number it is a lead in loss, and
    otherwise it is of grades.
    """
    rows = record.rows[["place", "member", "series", "day", "grade", "brier", "is_doubtful"]]
    moments = rows[["place", "day"]].drop_duplicates()
    moments = moments.assign(moment=np.arange(len(moments)))
    seen = rows.assign(row=rows.index).merge(moments, on="place", suffixes=("_own", ""))
    seen = seen[seen["day"] >= seen["day_own"]].sort_values(["row", "day"])
    row, day, member, moment = (seen[name].to_numpy() for name in ("row", "day", "member", "moment"))
    voice = pd.factorize(moment * len(record.agents) + member)[0]
    is_in_use = record.in_use[member, record.days.searchsorted(day)] == seen["series"].to_numpy()
    speaks = is_in_use | (np.bincount(voice, is_in_use)[voice] == 0)
    if only is not None:
        speaks &= record.agents[member] == only

    def of_others(values: np.ndarray) -> np.ndarray:
        counts = (speaks & ~np.isnan(values)).astype(float)
        weight = ratio(counts, np.bincount(voice, counts)[voice], 0)
        total, voices = (
            np.bincount(moment, each)[moment] - np.bincount(voice, each)[voice]
            for each in (weight * np.nan_to_num(values), weight)
        )
        return ratio(total, voices.round(9))

    grade, brier, doubt = (seen[name].to_numpy(float) for name in ("grade", "brier", "is_doubtful"))
    by_brier = of_others(brier) - brier
    difference = np.where(np.isnan(by_brier), grade - of_others(grade), by_brier)
    if (is_number := record.rows["is_number"].to_numpy()[row]).any():
        part = ratio(speaks * 1.0, np.bincount(voice, speaks)[voice], 0)
        difference[is_number] = mean_leads(
            losses_of(record.rows).at(row[is_number]), moment[is_number], member[is_number], part[is_number]
        )
    known = ~np.isnan(difference)
    is_new = np.diff(row[known], prepend=-1) != 0

    def as_changes(values: np.ndarray) -> np.ndarray:
        return values[known] - np.roll(values[known], 1) * ~is_new

    values = as_changes(difference)
    return Differences(
        row[known], day[known], is_new * 1.0, as_changes(of_others(doubt)), lambda: [values], is_new * 1.0
    )


def from_constants(record: TeamRecord, graded_calls: pd.DataFrame, rules: ReportSettings) -> Differences:
    """Differences from each constant answer or, for a forecast, each constant probability.

    Failures are left out, and so are numbers, which have no constant to speak of.
    `graded_calls` may hold other teams' too.
    """
    own = record.rows[["place", "series", "day"]].assign(row=record.rows.index)
    calls = placed(record.with_series(graded_calls), record.questions).merge(own, on=["place", "series"])
    constants = ConstantGrades(calls.assign(member=calls["series"]), record.questions, rules.min_observations)
    grade, happened = calls["grade"].to_numpy(float), _yes_happened(calls, record.questions)
    brier = calls["brier"].to_numpy(float)
    has_many_options = calls["probabilities"].notna().to_numpy() & (calls["options"].to_numpy() > 2)
    is_forecast = ~np.isnan(brier + happened) & ~has_many_options
    by_option = brier_of_past_shares(calls, record.questions, has_many_options) - brier
    known = is_forecast | ~np.isnan(constants.at(0)) | ~np.isnan(by_option)
    base_rate = pd.Series(happened).groupby(calls["series"]).mean().reindex(record.variants.index).fillna(0)
    chances = _CONSTANT_CHANCES[np.argsort(np.abs(base_rate.to_numpy()[:, None] - _CONSTANT_CHANCES))]

    def values() -> Iterable[np.ndarray]:
        for rank in range(max(constants.count, len(_CONSTANT_CHANCES) * is_forecast.any(), 1)):
            chance = chances[calls["series"], min(rank, len(_CONSTANT_CHANCES) - 1)]
            plain = np.where(is_forecast, (chance - happened) ** 2 - brier, grade - constants.at(rank))
            yield np.where(np.isnan(by_option), plain, by_option)[known]

    choices = np.where(is_forecast, len(_CONSTANT_CHANCES), calls["options"])[known]
    row, day, doubt = (calls[name].to_numpy()[known] for name in ("row", "day", "is_doubtful"))
    return Differences(row, day, np.ones(len(row)), doubt.astype(float), values, choices)


def _yes_happened(calls: pd.DataFrame, questions: pd.DataFrame) -> np.ndarray:
    """1 or 0. A call's own grade comes first, since it holds for the call's own market window."""
    side = np.where(calls["side"] != 0, calls["side"], np.sign(calls["probability"].to_numpy(float) - 0.5))
    outcome, grade = (
        sides_of(questions["outcome_choice"])[calls["place"]],
        calls["answer_grade"].to_numpy(float),
    )
    return np.select([side > 0, side < 0, outcome != 0], [grade, 1 - grade, outcome > 0], np.nan)


def advantage(
    record: TeamRecord, differences: Differences, looks: Looks, is_batch: bool, rules: ReportSettings
) -> Advantage:
    """What the differences amount to at each look. Of several comparators, it must beat every one."""
    series = record.rows["series"].to_numpy()[differences.row]
    period = periods_of(record.rows, record.questions, is_batch)[differences.row]
    tally = Tally(series, period, differences.day, differences.count)
    stretches = tally.stretches(looks)
    recent = tally.latest(stretches, rules.recent_share)
    ahead, behind, mean, recent_mean = (
        np.full(len(looks.day), start) for start in (np.inf, -np.inf, np.nan, np.nan)
    )
    for values in differences.values():
        ahead = np.minimum(ahead, tally.log_evidence(values, stretches, rules.bets))
        behind = np.maximum(behind, tally.log_evidence(-values, stretches, rules.bets))
        is_hardest = ~((own_mean := tally.mean(values, stretches)) >= mean)
        mean = np.where(is_hardest, own_mean, mean)
        recent_mean = np.where(is_hardest, tally.mean(values, recent), recent_mean)
    # Trailing the best of several constants is less surprising than trailing one that was named beforehand.
    behind -= np.log(np.nan_to_num(tally.mean(differences.choices, stretches), nan=1))
    is_doubtful = tally.mean(differences.doubt, stretches) > rules.doubtful_share
    return Advantage(
        ahead, behind, mean, recent_mean, tally.count(stretches), tally.periods(stretches), is_doubtful
    )
