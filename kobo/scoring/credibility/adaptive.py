"""The `adaptive` credibility method: the team's recent accuracy, adjusted for how one agent differs.

Each adjustment is shrunk by empirical Bayes, so it counts only as far as the record supports it. In order:

- level: the team's recent accuracy, which is the starting point.
- edge: the agent's lead over its peers on the same questions.
- questions: how easy the agent's questions have been.
- variant, regime, context: how the agent differs on calls like the one asked about.
- form: how its recent calls differ from its longer record.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kobo.scoring.credibility.adaptive_fit import (
    EDGE,
    FORM,
    PEER_EFFECTS,
    QUESTIONS,
    TeamModel,
    contrast_with_other_calls,
)
from kobo.scoring.credibility.simple_and_multi_factor import plain_mean, with_interval
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME, Labels, Scores, TrackRecord
from kobo.scoring.running_sums import DAY, DecayedSums, RunningSums, places_among, ratio
from kobo.settings import Settings

STEPS = ("level", EDGE, QUESTIONS, "variant", "regime", "context", FORM)


@dataclass(frozen=True)
class _Group:
    """A subset of an agent's calls that can differ from moment to moment, such as those in today's regime.

    `of_call` is each call's label code, and `wanted` the code selected at each moment. A negative one selects
    none.
    """

    of_call: np.ndarray
    wanted: np.ndarray

    def __and__(self, other: "_Group") -> "_Group":
        width = max(other.of_call.max(), other.wanted.max()) + 1

        def paired(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            return np.where(np.minimum(own, theirs) < 0, -1, own * width + theirs)

        return _Group(paired(self.of_call, other.of_call), paired(self.wanted, other.wanted))

    def sum(self, window: DecayedSums, values: np.ndarray) -> np.ndarray:
        """Return the decayed sum of `values` over the selected calls, at each moment."""
        sums = np.zeros(len(self.wanted))
        for at, is_inside in self._members:
            np.copyto(sums, window.weighted(values * is_inside), where=at)
        return sums

    @cached_property
    def _members(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each label that is ever wanted, the moments that want it and the calls that have it."""
        codes = np.flatnonzero(np.bincount(self.wanted + 1)[1:])
        return [(self.wanted == code, self.of_call == code) for code in codes]


def adaptive_scores(
    track: TrackRecord,
    team: TeamModel | None,
    ease_and_edge: tuple[np.ndarray, np.ndarray] | None,
    moments: np.ndarray,
    regimes: np.ndarray,
    context: Mapping[str, str],
    settings: Settings,
) -> Scores:
    """Return an agent's credibility at each of the ascending `moments`, given the regime at each.

    `ease_and_edge` is `split_grades` of the track, which a caller keeps since it is the same at any moment.
    """
    counted = RunningSums(moments, track.counts_from, track.counts_until)
    simple = plain_mean(track, counted)
    changes, effective_n = np.zeros((len(STEPS), len(moments))), np.zeros(len(moments))
    if team and ease_and_edge and len(track.grade):
        groups = {
            "variant": _Group(track.labels["variant"].codes, _latest_variant(track, counted)),
            "regime": _in_regime(track.labels["regime"], regimes),
        }
        for name, value in sorted(context.items()):
            labels = track.labelled(name)
            groups[name] = _Group(
                labels.codes, np.full(len(moments), labels.code_of.get(value.casefold(), -1))
            )
        changes, effective_n = _step_changes(track, team, *ease_and_edge, counted, groups, settings)
    running = np.where(np.isnan(simple), np.nan, np.clip(np.cumsum(changes, axis=0), 0, 1))
    steps = {"simple": simple, **dict(zip(STEPS, running, strict=True))}
    return with_interval(track, counted, steps, effective_n, settings)


def _in_regime(labels: Labels, regimes: np.ndarray) -> _Group:
    # A regime lasts for weeks, so each run of one is looked up once.
    starts = np.flatnonzero(np.append(True, regimes[1:] != regimes[:-1]))
    codes = [-1 if name == UNKNOWN_REGIME else labels.code_of.get(name, -1) for name in regimes[starts]]
    return _Group(labels.codes, np.repeat(codes, np.diff(starts, append=len(regimes))))


def _latest_variant(track: TrackRecord, counted: RunningSums) -> np.ndarray:
    """Return, for each moment, the variant code of the newest call that had been graded by then."""
    if not track.labels["variant"].code_of:
        return np.full(len(counted.moments), -1)
    order = np.lexsort((track.labels["variant"].codes, track.made_at))
    newest = np.zeros(len(counted.moments) + 1, int)
    np.maximum.at(newest, counted.start[order], np.arange(len(order)))
    return track.labels["variant"].codes[order][np.maximum.accumulate(newest[:-1])]


def _step_changes(
    track: TrackRecord,
    team: TeamModel,
    ease: np.ndarray,
    edge: np.ndarray,
    counted: RunningSums,
    groups: Mapping[str, _Group],
    settings: Settings,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the change that each step makes to the score, and the effective sample size behind it."""
    place = team.level.place(counted.moments)
    fit = np.maximum(places_among(team.fitted_at, counted.moments, "right") - 1, 0)
    aged_to, share = team.level.latest_call_at[place], track.share
    lasting = DecayedSums(counted, track.made_at, settings.adaptive.lasting_half_life_days, aged_to)
    all_calls, edge_total, ease_total = (lasting.weighted(share * values) for values in (1, edge, ease))

    changes = {name: np.zeros(len(fit)) for name in STEPS} | {
        "level": team.level.level[place] - team.lineup[place]
    }
    for name, total in ((EDGE, edge_total), (QUESTIONS, ease_total)):
        mean = ratio(total, all_calls, 0)
        changes[name] = mean * team.effects[name].at(fit).shrinkage(mean, all_calls)
    # The variance that the later steps add, in units of one call's.
    added_variance = np.zeros(len(fit))

    def add_step(
        name: str, step: str, inside: np.ndarray, total: np.ndarray, all_total: np.ndarray
    ) -> np.ndarray:
        contrast, effective_calls = contrast_with_other_calls(inside, total, all_calls, all_total)
        kept_share = team.effects[name].at(fit).shrinkage(contrast, effective_calls)
        # The agent's edge already includes this effect for the share of its calls that are in the group.
        outside = 1 - ratio(inside, all_calls, 1)
        changes[step] += kept_share * contrast * outside
        added_variance[:] += ratio(kept_share * outside**2, effective_calls, 0)
        return kept_share * contrast

    # Each step subtracts what the earlier ones explained, so that two labels on the same calls are not
    # counted twice.
    applied: list[tuple[_Group, np.ndarray]] = []
    explained = np.zeros(len(fit))
    for name, group in groups.items():
        if name in team.effects:
            is_peer_effect, inside = name in PEER_EFFECTS, group.sum(lasting, share)
            total = group.sum(lasting, share * (edge if is_peer_effect else edge + ease))
            total -= sum(effect * (group & earlier).sum(lasting, share) for earlier, effect in applied)
            all_total = edge_total - explained + (0 if is_peer_effect else ease_total)
            applied.append(
                (group, add_step(name, name if is_peer_effect else "context", inside, total, all_total))
            )
            explained += applied[-1][1] * inside

    recent_calls, recent_total = np.zeros((2, len(fit)))
    for half_life_days in np.unique(team.form_half_life_days[fit]):
        recent, uses_half_life = (
            DecayedSums(counted, track.made_at, half_life_days, aged_to),
            team.form_half_life_days[fit] == half_life_days,
        )
        total = recent.weighted(share * edge) - sum(
            effect * group.sum(recent, share) for group, effect in applied
        )
        recent_calls[uses_half_life], recent_total[uses_half_life] = (
            recent.weighted(share)[uses_half_life],
            total[uses_half_life],
        )
    add_step(FORM, FORM, recent_calls, recent_total, edge_total - explained)

    effective_n = all_calls / (1 + all_calls * added_variance)
    return np.array(list(changes.values())), effective_n * left_after_silence(
        aged_to, counted.moments, settings
    )


def left_after_silence(since: np.ndarray, until: np.ndarray, settings: Settings) -> np.ndarray:
    """A record says less about the next call the longer the team is silent. This share of it is left."""
    return np.exp2(-np.maximum((until - since) / DAY, 0) / settings.credibility.half_life_days)
