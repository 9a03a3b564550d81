"""Deciding whether an agent's record is enough to keep it or to drop it."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.means import Means
from kobo.settings import ReportSettings

KEEP, DROP, UNSURE = "keep", "drop", "cannot tell yet"


@dataclass(frozen=True)
class Advantage:
    """How far each agent's grades are above those of a comparator, on the same questions.

    `overall` covers its whole record, and `recent` is the mean over its latest calls. `is_doubtful` marks the
    agents for which too many of the grades are in doubt.
    """

    overall: Means
    recent: np.ndarray
    is_doubtful: np.ndarray


@dataclass(frozen=True)
class _Finding:
    """The result of testing one edge, for each agent."""

    is_tested: np.ndarray
    is_ahead: np.ndarray
    is_behind: np.ndarray
    # The whole record shows a significant edge, but the latest calls point the other way.
    has_turned: np.ndarray


def verdicts(
    graded: np.ndarray, base: Advantage, team: Advantage, effect: Advantage, settings: ReportSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return each agent's verdict and the reason for it, from the first rule that applies.

    `graded` counts its graded calls. `base` is its edge over the baseline, and `team` its edge over its
    teammates. `effect` is the team's grade with the agent, minus the team's grade without it.

    A Bonferroni correction spreads the chance of any false finding over both edges of every agent.
    """
    tests = sum(int(_has_enough_data(edge.overall, settings).sum()) for edge in (base, team))
    level = 1 - (1 - settings.verdict_level) / max(tests, 1)
    on_base, on_team, on_vote = (_test_edge(edge, level, settings) for edge in (base, team, effect))
    trails = on_team.is_behind & (team.overall.mean <= -settings.drop_gap)
    # Few agents clearly lead their team, so testing those against the baseline needs no Bonferroni
    # correction.
    leads_both = on_team.is_ahead & _test_edge(base, settings.verdict_level, settings).is_ahead
    # When equal agents all trail the baseline, luck decides whose gap is significant first. That is no reason
    # to drop that one.
    is_singled_out = on_team.is_behind | ~on_team.is_tested | on_base.is_behind[on_base.is_tested].all()
    rules = [
        (graded == 0, UNSURE, "no graded call"),
        (base.is_doubtful, UNSURE, "its grades are in doubt"),
        (on_base.has_turned | on_team.has_turned, UNSURE, "its recent calls go against its earlier record"),
        (on_base.is_behind & is_singled_out, DROP, "does worse than the baseline"),
        (on_base.is_behind, UNSURE, "does worse than the baseline, but not clearly worse than its teammates"),
        (trails & on_vote.is_behind, DROP, "trails the team, which does better without it"),
        (leads_both, KEEP, "beats the baseline and the rest of the team"),
        (on_base.is_ahead & on_team.is_behind, KEEP, "beats the baseline, though it trails the team"),
        (on_base.is_ahead, KEEP, "beats the baseline"),
        (trails & on_base.is_tested, DROP, "trails the team, with no clear edge over the baseline"),
        (trails, DROP, "trails the team"),
        (on_team.is_ahead & ~on_base.is_tested, KEEP, "beats the rest of the team"),
        (on_team.is_ahead, UNSURE, "beats the rest of the team, but not clearly the baseline"),
        (on_team.is_behind, UNSURE, "trails the team, but only slightly"),
        (on_base.is_tested | on_team.is_tested, UNSURE, "luck could still explain its edges"),
        (team.is_doubtful, UNSURE, "its teammates' grades are in doubt"),
        (base.overall.n + team.overall.n == 0, UNSURE, "no baseline or teammate to compare it with"),
        (np.ones(len(graded), bool), UNSURE, "too few independent outcomes"),
    ]
    applies, verdict, reason = zip(*rules, strict=True)
    first = np.argmax(applies, axis=0)
    return np.array(verdict)[first], np.array(reason)[first]


def _has_enough_data(means: Means, settings: ReportSettings) -> np.ndarray:
    return (means.shares >= settings.min_observations) & (means.periods >= settings.min_periods)


def _test_edge(edge: Advantage, level: float, settings: ReportSettings) -> _Finding:
    is_tested = _has_enough_data(edge.overall, settings) & ~edge.is_doubtful
    low, high = edge.overall.bounded_interval(level, -1, 1)
    is_ahead, is_behind = is_tested & (low > 0), is_tested & (high < 0)
    has_turned = (is_ahead & (edge.recent < 0)) | (is_behind & (edge.recent > 0))
    return _Finding(is_tested, is_ahead, is_behind, has_turned)
