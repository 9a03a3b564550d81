"""Deciding whether an agent's record is enough to keep it or to drop it."""

from dataclasses import dataclass

import numpy as np

from kobo.settings import ReportSettings

KEEP, DROP, UNSURE = "keep", "drop", "cannot tell yet"
NO_GRADE = "no graded call"
IS_THE_BASELINE = "it is the baseline"
IN_DOUBT = "its grades are in doubt"
CHEAP = "trails dearer agents, but nobody beats it on both accuracy and cost"
COULD_BE_LUCK = "luck could still explain its lead or lag"
TOO_FEW = "too few independent outcomes"
NOTHING_TO_COMPARE = "no baseline or teammate to compare it with"


@dataclass(frozen=True)
class Advantage:
    """How agents did against a comparator on the same questions, with an element for each look.

    `ahead` and `behind` are logs of evidence. `recent` is the mean over the latest calls.
    """

    ahead: np.ndarray
    behind: np.ndarray
    mean: np.ndarray
    recent: np.ndarray
    n: np.ndarray
    periods: np.ndarray
    is_doubtful: np.ndarray


@dataclass(frozen=True)
class Circumstances:
    """What else bears on each look. Looks with the same `day` are at one team on one day."""

    day: np.ndarray
    attempts: np.ndarray
    team_size: np.ndarray
    # How far behind its team an agent must be to be dropped, in the measure that it is judged by.
    drop_gap: np.ndarray
    # Every agent that does better also costs more.
    is_cheap: np.ndarray
    # Whether an agent was named as the baseline, and whether each look is at that one.
    has_named_baseline: bool
    is_the_baseline: np.ndarray


@dataclass(frozen=True)
class _Finding:
    is_tested: np.ndarray
    is_ahead: np.ndarray
    is_behind: np.ndarray
    # The whole record shows an edge, but the latest calls point the other way.
    has_turned: np.ndarray


def evidence_needed(team_size: np.ndarray | int, settings: ReportSettings) -> np.ndarray:
    """The log of the evidence for a finding, which shares the chance of a false one among the whole team."""
    return np.log(2 * np.maximum(team_size, 1) / (1 - settings.verdict_level))


def verdicts(
    base: Advantage, team: Advantage, given: Circumstances, settings: ReportSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return the verdict at each look and the reason for it, from the first rule that applies.

    `base` is the agent's edge over the baseline, and `team` its edge over its teammates.
    """
    needed = evidence_needed(given.team_size, settings)
    on_base, on_team = (_finding(edge, needed, settings) for edge in (base, team))
    trails = on_team.is_behind & (team.mean <= -given.drop_gap)
    # Few agents clearly lead their team, so testing those against the baseline needs no sharing.
    leads_both = on_team.is_ahead & _finding(base, evidence_needed(1, settings), settings).is_ahead
    # When equal agents all trail the baseline, luck decides whose gap is clear first. That is no reason to
    # drop that one.
    all_are_behind = np.bincount(given.day, on_base.is_tested & ~on_base.is_behind)[given.day] == 0
    is_singled_out = on_team.is_behind | ~on_team.is_tested | all_are_behind | given.has_named_baseline
    rules = [
        (given.is_the_baseline, UNSURE, IS_THE_BASELINE),
        (given.attempts == 0, UNSURE, NO_GRADE),
        (base.is_doubtful, UNSURE, IN_DOUBT),
        (on_base.has_turned | on_team.has_turned, UNSURE, "its recent calls go against its earlier record"),
        (on_base.is_behind & given.is_cheap & given.has_named_baseline, UNSURE, CHEAP),
        (on_base.is_behind & is_singled_out, DROP, "does worse than the baseline"),
        (on_base.is_behind, UNSURE, "does worse than the baseline, but not clearly worse than its teammates"),
        (trails & given.is_cheap & on_base.is_ahead, KEEP, CHEAP),
        (trails & given.is_cheap, UNSURE, CHEAP),
        (trails, DROP, "trails the team"),
        (leads_both, KEEP, "beats the baseline and the rest of the team"),
        (
            on_base.is_ahead & on_team.is_behind,
            KEEP,
            "beats the baseline, and is only slightly under the team's average",
        ),
        (on_base.is_ahead, KEEP, "beats the baseline"),
        (on_team.is_ahead & ~on_base.is_tested, KEEP, "beats the rest of the team"),
        (on_team.is_ahead, UNSURE, "beats the rest of the team, but not clearly the baseline"),
        (on_team.is_behind, UNSURE, "trails the team, but only slightly"),
        (on_base.is_tested | on_team.is_tested, UNSURE, COULD_BE_LUCK),
        (team.is_doubtful, UNSURE, "its teammates' grades are in doubt"),
        (base.n + team.n == 0, UNSURE, NOTHING_TO_COMPARE),
        (np.ones(len(needed), bool), UNSURE, TOO_FEW),
    ]
    applies, verdict, reason = zip(*rules, strict=True)
    first = np.argmax(applies, axis=0)
    return np.array(verdict, object)[first], np.array(reason, object)[first]


def is_unbeaten(day: np.ndarray, edge: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether no agent on the same day beats each on both edge and cost, and whether a dearer one is better.

    The first is the Pareto frontier. An agent whose edge or cost is NaN takes no part.
    """
    unbeaten, has_dearer_better = np.zeros((2, len(day)), bool)
    known = np.flatnonzero(~np.isnan(edge + cost))
    order = known[np.lexsort((-edge[known], cost[known], day[known]))]
    # Edges lie from -1 to 1, so this lifts each day above all earlier ones.
    lifted = edge[order] + 4 * day[order]
    best_so_far = np.maximum.accumulate(lifted)
    leader = order[best_so_far.searchsorted(best_so_far)]
    unbeaten[order] = (lifted == best_so_far) & (cost[leader] == cost[order])
    has_dearer_better[order] = lifted < best_so_far[day[order].searchsorted(day[order], "right") - 1]
    return unbeaten, unbeaten & has_dearer_better


def _finding(edge: Advantage, needed: np.ndarray, settings: ReportSettings) -> _Finding:
    is_tested = (
        (edge.n >= settings.min_observations) & (edge.periods >= settings.min_periods) & ~edge.is_doubtful
    )
    is_ahead, is_behind = is_tested & (edge.ahead >= needed), is_tested & (edge.behind >= needed)
    has_turned = (is_ahead & (edge.recent < 0)) | (is_behind & (edge.recent > 0))
    return _Finding(is_tested, is_ahead, is_behind, has_turned)
