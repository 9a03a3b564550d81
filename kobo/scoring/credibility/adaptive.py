"""The `adaptive` method: the team's recent level, plus as much of each difference as the record supports."""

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
    against_the_rest,
)
from kobo.scoring.credibility.methods import plain_mean, with_interval
from kobo.scoring.credibility.running_sums import DAY, Decaying, Running, places_among, ratio
from kobo.scoring.credibility.team_level import split_grades
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME, Labels, Scores, Track
from kobo.settings import Settings

STEPS = ("level", EDGE, QUESTIONS, "variant", "regime", "context", FORM)


@dataclass(frozen=True)
class _Group:
    """At each moment, the calls whose label is the one wanted then. A negative code wants none."""

    of_call: np.ndarray
    wanted: np.ndarray

    def __and__(self, other: "_Group") -> "_Group":
        width = max(other.of_call.max(), other.wanted.max()) + 1

        def paired(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            return np.where(np.minimum(own, theirs) < 0, -1, own * width + theirs)

        return _Group(paired(self.of_call, other.of_call), paired(self.wanted, other.wanted))

    def sum(self, window: Decaying, values: np.ndarray) -> np.ndarray:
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
    track: Track,
    team: TeamModel | None,
    moments: np.ndarray,
    regimes: np.ndarray,
    context: Mapping[str, str],
    settings: Settings,
) -> Scores:
    """Credibility at each of the ascending `moments`. `regimes` is the regime at each."""
    counted = Running(moments, track.counts_from, track.counts_until)
    simple = plain_mean(track, counted)
    changes, effective_n = np.zeros((len(STEPS), len(moments))), np.zeros(len(moments))
    if team and len(track.grade):
        groups = {
            "variant": _Group(track.labels["variant"].codes, _latest_variant(track, counted)),
            "regime": _in_regime(track.labels["regime"], regimes),
        }
        for name, value in sorted(context.items()):
            labels = track.labelled(name)
            groups[name] = _Group(
                labels.codes, np.full(len(moments), labels.code_of.get(value.casefold(), -1))
            )
        changes, effective_n = _steps(track, team, counted, groups, settings)
    running = np.where(np.isnan(simple), np.nan, np.clip(np.cumsum(changes, axis=0), 0, 1))
    steps = {"simple": simple, **dict(zip(STEPS, running, strict=True))}
    return with_interval(track, counted, steps, effective_n, settings)


def _in_regime(labels: Labels, regimes: np.ndarray) -> _Group:
    # A regime lasts for weeks, so each run of one is looked up once.
    starts = np.flatnonzero(np.append(True, regimes[1:] != regimes[:-1]))
    codes = [-1 if name == UNKNOWN_REGIME else labels.code_of.get(name, -1) for name in regimes[starts]]
    return _Group(labels.codes, np.repeat(codes, np.diff(starts, append=len(regimes))))


def _latest_variant(track: Track, counted: Running) -> np.ndarray:
    if not track.labels["variant"].code_of:
        return np.full(len(counted.moments), -1)
    order = np.lexsort((track.labels["variant"].codes, track.made_at))
    newest = np.zeros(len(counted.moments) + 1, int)
    np.maximum.at(newest, counted.start[order], np.arange(len(order)))
    return track.labels["variant"].codes[order][np.maximum.accumulate(newest[:-1])]


def _steps(
    track: Track, team: TeamModel, counted: Running, groups: Mapping[str, _Group], settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """The change at each step, and the independent observations behind the score."""
    place = team.level.place(counted.moments)
    fit = np.maximum(places_among(team.fitted_at, counted.moments, "right") - 1, 0)
    aged_to, share = team.level.latest_call_at[place], track.share
    lasting = Decaying(counted, track.made_at, settings.adaptive.lasting_half_life_days, aged_to)
    ease, edge = split_grades(track, team.level)
    all_calls, edge_total, ease_total = (lasting.weighted(share * values) for values in (1, edge, ease))

    changes = {name: np.zeros(len(fit)) for name in STEPS} | {
        "level": team.level.level[place] - team.lineup[place]
    }
    for name, total in ((EDGE, edge_total), (QUESTIONS, ease_total)):
        mean = ratio(total, all_calls, 0)
        changes[name] = mean * team.effects[name].at(fit).believed(mean, all_calls)
    # The variance that the later steps add, in units of one call's.
    looseness = np.zeros(len(fit))

    def add(name: str, step: str, inside: np.ndarray, total: np.ndarray, all_total: np.ndarray) -> np.ndarray:
        contrast, worth = against_the_rest(inside, total, all_calls, all_total)
        believed = team.effects[name].at(fit).believed(contrast, worth)
        # The edge holds the effect already for the calls that lie inside.
        outside = 1 - ratio(inside, all_calls, 1)
        changes[step] += believed * contrast * outside
        looseness[:] += ratio(believed * outside**2, worth, 0)
        return believed * contrast

    # Each step takes out what the earlier ones explained, so that two names for the same calls count once.
    applied: list[tuple[_Group, np.ndarray]] = []
    explained = np.zeros(len(fit))
    for name, group in groups.items():
        if name in team.effects:
            is_peer_effect, inside = name in PEER_EFFECTS, group.sum(lasting, share)
            total = group.sum(lasting, share * (edge if is_peer_effect else edge + ease))
            total -= sum(effect * (group & earlier).sum(lasting, share) for earlier, effect in applied)
            all_total = edge_total - explained + (0 if is_peer_effect else ease_total)
            applied.append(
                (group, add(name, name if is_peer_effect else "context", inside, total, all_total))
            )
            explained += applied[-1][1] * inside

    recent_calls, recent_total = np.zeros((2, len(fit)))
    for half_life_days in np.unique(team.form_half_life_days[fit]):
        recent, now = (
            Decaying(counted, track.made_at, half_life_days, aged_to),
            team.form_half_life_days[fit] == half_life_days,
        )
        total = recent.weighted(share * edge) - sum(
            effect * group.sum(recent, share) for group, effect in applied
        )
        recent_calls[now], recent_total[now] = recent.weighted(share)[now], total[now]
    add(FORM, FORM, recent_calls, recent_total, edge_total - explained)

    # A record says less about the next call the longer the team has been silent.
    silence = np.maximum((counted.moments - aged_to) / DAY, 0) / settings.credibility.half_life_days
    return np.array(list(changes.values())), all_calls / (1 + all_calls * looseness) * np.exp2(-silence)
