"""Pooling one live question with what the last refresh learned. It reads each table once."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache, lru_cache

import numpy as np

from kobo.results.credibility.scorer import Scorer
from kobo.results.forecasts.calibration import Calibrators
from kobo.results.forecasts.credibility_pool import by_credibility, recalibrated
from kobo.results.forecasts.pool_certificates import POOL_CERTIFICATES, verdict_in_words
from kobo.results.forecasts.stored_mixes import stored_mix
from kobo.results.teams import stored_by_team
from kobo.scoring.forecasts.mixed_pool import POOLS, ByCredibility, Mixed, apply_mix, ballot_weights
from kobo.scoring.forecasts.pooling import voices_among_copies
from kobo.scoring.running_sums import MOMENT
from kobo.serving.live_polls import LivePoll
from kobo.serving.pooled import Pooled, why_weighed
from kobo.warehouse.snapshot import Snapshot

# A pair is named as near-copies from this similarity on.
_ALIKE_ENOUGH_TO_NAME = 0.2


class LivePool:
    def __init__(self, snapshot: Snapshot, scorer: Scorer, calibrators: Calibrators) -> None:
        self._snapshot, self._scorer, self._calibrators = snapshot, scorer, calibrators
        self._mix_of = cache(lambda team: stored_mix(snapshot, team))
        self._credibility = lru_cache(2**14)(
            lambda agent, moment, context: scorer.for_weights(
                agent, np.array([moment], MOMENT), dict(context)
            )[0]
        )
        self._copies: dict[str, dict[str, float]] = {}
        for agent, other, similarity in snapshot.table("near_copies").itertuples(index=False):
            self._copies.setdefault(agent, {})[other] = self._copies.setdefault(other, {})[agent] = similarity
        fits = stored_by_team(snapshot, "pool_fits").drop_duplicates(["team", "is_two_sided"], keep="last")
        self._fits = {
            (fit["team"], fit["is_two_sided"]): fit for fit in fits.to_dict("records") if fit["has_helped"]
        }
        has_certificates = POOL_CERTIFICATES.name in snapshot.files
        rows = (
            snapshot.table(POOL_CERTIFICATES.name, is_in_force=True).to_dict("records")
            if has_certificates
            else []
        )
        self._certificates = {(row["team"], row["domain"], row["is_thin"]): row for row in rows}

    def credibility(self, agent: str, context: Mapping[str, str], now: datetime) -> np.ndarray:
        """The agent's row of `Scorer.for_weights`."""
        # After a refresh only the passing of time moves it, so it is worked out once an hour.
        hour, refreshed_at = now.replace(minute=0, second=0, microsecond=0), self._snapshot.computed_at
        return self._credibility(agent, min(now, max(hour, refreshed_at)), tuple(sorted(context.items())))

    def apart(self, poll: LivePoll) -> LivePoll:
        """The poll with near-copies sharing one voice."""
        if self._copies.keys().isdisjoint(poll.agents):
            return poll
        pairs = zip(*(each.tolist() for each in poll.ballots.pairs()), strict=True)
        alike = [self._copies.get(poll.agents[one], {}).get(poll.agents[other], 0.0) for one, other in pairs]
        voice = voices_among_copies(poll.ballots, np.array(alike))
        return replace(poll, ballots=replace(poll.ballots, voice=voice))

    def pool(self, poll: LivePoll, now: datetime) -> Pooled:
        poll, settings, team = self.apart(poll), self._scorer.settings.pooling, self._team_of(poll)
        ballots = poll.ballots
        credibility = np.array(
            [self.credibility(*each, now) for each in zip(poll.agents, poll.contexts, strict=True)]
        )
        calibrated = self._calibrators.calibrate_at(now, poll.agents, poll.domain, ballots.confidence)
        plain, weights = by_credibility(ballots, credibility, calibrated, settings)
        probability = plain
        if fit := self._fits.get((team, ballots.is_two_sided[0])):
            probability = recalibrated(
                ballots, probability, np.array([fit["slope"]]), np.array([fit["intercept"]])
            )
        mixed, mix = None, {POOLS[0]: 1.0}
        if stored := team and self._mix_of(team):
            numbered = poll.numbered(stored.agents, stored.domains)
            mixed = apply_mix(stored.mix, numbered, ByCredibility(plain, probability), settings)
            if settings.method == "mixed":
                probability, mix = mixed.probability, dict(zip(POOLS, mixed.shares[0].tolist(), strict=True))
                weights = ballot_weights(stored.mix, numbered, weights) @ mixed.shares[0]
        best, shares = ballots.chosen(probability)[0], dict.fromkeys(poll.agents, 0.0)
        for agent, share in zip(poll.agents, ballots.shares(weights).tolist(), strict=True):
            shares[agent] += share
        is_answered, reason = self._judge(probability[best], team, poll.domain, mixed)
        return Pooled(
            answer=poll.labels[best],
            probability=float(probability[best]),
            probabilities={
                poll.labels[each]: float(probability[each])
                for each in np.argsort(-probability, kind="stable")
            },
            weights=shares,
            is_answered=is_answered,
            reason=reason,
            why={
                agent: why_weighed(
                    score, shares[agent] * len(shares) > 1, mix, self._copies_among(agent, shares)
                )
                for agent, score in zip(poll.agents, credibility[:, 1], strict=True)
            },
            mix=mix,
        )

    def _team_of(self, poll: LivePoll) -> str | None:
        """The team whose record judges the poll. Agents from different teams have no record together."""
        teams = {self._scorer.team_of(agent) for agent in poll.agents} - {None}
        teams = teams or {self._calibrators.team_of(poll.agents[0])}
        return teams.pop() if len(teams) == 1 else None

    def _copies_among(self, agent: str, present: Mapping[str, float]) -> list[str]:
        alike = self._copies.get(agent, {})
        return [other for other in alike if other in present and alike[other] >= _ALIKE_ENOUGH_TO_NAME]

    def _judge(
        self, probability: float, team: str | None, domain: str, mixed: Mixed | None
    ) -> tuple[bool, str]:
        """Whether an answer may stand without a person, and why."""
        if POOL_CERTIFICATES.name not in self._snapshot.files:
            return (
                False,
                "These results are from an earlier release. `kobo refresh` certifies the team's answers.",
            )
        if mixed is None:
            return False, "These agents have no record as one team yet."
        is_thin, has_newcomers = bool(mixed.is_thin[0]), bool(mixed.has_newcomers[0])
        if (row := self._certificates.get((team, domain, is_thin))) is None:
            if (team, domain, not is_thin) in self._certificates:
                return (
                    False,
                    f"The team has no record of answers from so {'few' if is_thin else 'many'} agents.",
                )
            where = (
                f"in the domain {domain!r}"
                if domain
                else "on questions with no domain. Give this one its domain"
            )
            return False, f"The team has no record {where}."
        if np.isnan(threshold := row["threshold"]):
            return False, row["reason"]
        is_answered = bool(probability >= threshold) and not has_newcomers
        verdict = verdict_in_words(is_answered, has_newcomers, threshold)
        return is_answered, f"{verdict} {row['reason']}" if is_answered else verdict
