"""Calibrating and pooling calls that are made now, with what the last refresh learned."""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from kobo.results.credibility.scorer import checked_context
from kobo.results.forecasts.abstention import AbstentionRule, Calibrated
from kobo.results.forecasts.calibration import Calibrators, fit_calibrators
from kobo.results.teams import stored_by_team
from kobo.serving.live_calls import checked_chance
from kobo.serving.live_polls import LivePoll
from kobo.serving.live_pool import LivePool
from kobo.serving.pooled import Pooled
from kobo.serving.published import Published


class Forecaster:
    def __init__(self, published: Published) -> None:
        self._snapshot = snapshot = published.snapshot
        self.scorer = published.scorer
        self.calibrators = Calibrators(stored_by_team(snapshot, "calibrators"), self.scorer.team_by_agent)
        # Always the champion's, since a threshold is certified only for the values that it was tested on.
        self._gate = AbstentionRule(self.calibrators, stored_by_team(snapshot, "abstention_thresholds"))

    def calibrate(
        self, agent: str, confidence: object, context: Mapping[str, object] | None, now: datetime
    ) -> Calibrated:
        domain = checked_context(context).get("domain")
        judged = self._gate.judge(agent, checked_chance("confidence", confidence), domain, now)
        if len(self.scorer.track(agent).grade):
            return judged
        return replace(
            judged,
            is_answered=False,
            reason=f"{agent!r} has no graded call, so nothing is certified for it.",
        )

    def pool(self, question: str | None, poll: LivePoll, now: datetime) -> Pooled:
        pooled = self.pools.pool(poll, now)
        if (forecaster := self.for_question(question)) is self:
            return pooled
        # Only the champion's answers were tested, so the challenger's stands only where it is the same.
        own = replace(forecaster.pools.pool(poll, now), is_challenger=True)
        if pooled.is_answered and own.answer != pooled.answer:
            return replace(own, is_answered=False, reason=f"The settings in force answer {pooled.answer!r}.")
        return replace(own, is_answered=pooled.is_answered, reason=pooled.reason)

    def for_question(self, question: str | None) -> "Forecaster":
        """The challenger's forecaster for its share of questions, else this one. The id decides which."""
        settings = self._snapshot.settings
        if question is None or not settings.promoted.challenger:
            return self
        draw = int.from_bytes(hashlib.sha256(question.encode()).digest()[:4]) / 2**32
        return self._challenger if draw < settings.tuning.live_share else self

    @cached_property
    def pools(self) -> LivePool:
        return LivePool(self._snapshot, self.scorer, self.calibrators)

    @cached_property
    def _challenger(self) -> "Forecaster":
        in_force = self._snapshot.settings
        settings, challenger = in_force.changed(in_force.promoted.challenger), copy.copy(self)
        challenger.scorer = self.scorer.under(settings)
        if settings.calibration != in_force.calibration:
            versions, teams = self._snapshot.table("graded_call_versions"), self.scorer.team_by_agent
            challenger.calibrators = Calibrators(fit_calibrators(versions, teams, settings), teams)
        challenger.pools = LivePool(self._snapshot, challenger.scorer, challenger.calibrators)
        return challenger
