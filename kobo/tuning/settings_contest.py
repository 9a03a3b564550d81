"""Comparing settings by the walk-forward Brier score of their forecasts that each call is right."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.forecasts.calibration import Calibrators, fit_calibrators
from kobo.results.forecasts.past_pools import pool_history
from kobo.results.forecasts.polls import arrange
from kobo.results.interval_samples import sample_of
from kobo.results.positions import places_of
from kobo.scoring.forecasts.metrics import brier_scores
from kobo.scoring.means import group_means

WINS, LOSES, UNCLEAR = "wins", "loses", "cannot tell yet"
_MIN_OBSERVATIONS = 30


@dataclass(frozen=True)
class Judgement:
    """How far a challenger lowered the Brier score on questions that its search never saw."""

    verdict: str
    gain: float
    low: float
    high: float
    questions: int

    def __str__(self) -> str:
        if np.isnan(self.low):
            return f"{self.verdict}: {self.questions:,} later questions are too few"
        interval = f"{self.low:+.4f} to {self.high:+.4f}"
        return (
            f"{self.verdict}: a gain in Brier score of {self.gain:+.4f} ({interval}) on "
            f"{self.questions:,} later questions"
        )


class Contest:
    """One set of graded calls, on which any settings can be scored against those in force."""

    def __init__(
        self,
        scorer: Scorer,
        graded_calls: pd.DataFrame,
        versions: pd.DataFrame,
        questions: pd.DataFrame,
        every_call: pd.DataFrame,
    ) -> None:
        self.scorer, self.settings, self.calls = scorer, scorer.settings, graded_calls
        self._versions, self._questions, self._every_call = versions, questions, every_call
        self._place = places_of(graded_calls["question"], questions["question"])
        self._asked_at = graded_calls.groupby("question")["made_at"].transform("min")

    def cutoff(self) -> datetime:
        """The moment that leaves the held-out share of the calls after it."""
        return self._asked_at.quantile(1 - self.settings.tuning.held_out_share, "lower").to_pydatetime()

    def known_by(self, cutoff: datetime) -> np.ndarray:
        """A mask of the calls that were graded by `cutoff`."""
        return (self.calls["resolved_at"] <= cutoff).to_numpy()

    def asked_after(self, cutoff: datetime) -> np.ndarray:
        """A mask of the calls on questions that were first asked after `cutoff`."""
        return (self._asked_at > cutoff).to_numpy()

    def forecasts(self, model: str, values: Mapping[str, Any]) -> np.ndarray:
        """Each call's chance of being right, from what was known before it."""
        settings = self.settings.changed(values)
        if model == "pooling":
            return self._by_pool[settings.pooling.method]
        if model == "calibration":
            teams = self.scorer.team_by_agent
            return Calibrators(fit_calibrators(self._versions, teams, settings), teams).calibrate(self.calls)
        chance = self.scorer.under(settings).just_before(self.calls)
        # Every trial leaves the same calls unrated, so any one value serves.
        return np.nan_to_num(chance, nan=0.5)

    @cached_property
    def _by_pool(self) -> dict[str, np.ndarray]:
        """By method, the probability that the pool gave to each call's answer."""
        poll, teams = arrange(self._every_call, self._questions), self.scorer.team_by_agent
        if poll.calls.empty:
            return defaultdict(lambda: np.full(len(self.calls), 0.5))
        curves = Calibrators(fit_calibrators(self._versions, teams, self.settings), teams)
        by_method, ballots = pool_history(poll, self._versions, curves, self.scorer).by_method, poll.ballots
        # Of a forecast by option, the answer is the one part that has its grade.
        voice = np.where(np.isnan(ballots.part), ballots.voice, poll.calls["grade"].notna())
        chances = pd.DataFrame({method: each[ballots.option] * voice for method, each in by_method.items()})
        by_agent = chances.groupby([poll.calls["question"], poll.calls["agent"]]).sum().clip(upper=1)
        # Both methods leave out the same calls, which name no option, so any one value serves.
        found = by_agent.reindex(pd.MultiIndex.from_frame(self.calls[["question", "agent"]])).fillna(0.5)
        return {method: found[method].to_numpy() for method in by_method}

    def losses(self, forecasts: np.ndarray) -> np.ndarray:
        return brier_scores(forecasts, self.calls["grade"].to_numpy(float))

    def judge(self, model: str, values: Mapping[str, Any], searched_until: datetime) -> Judgement:
        """Compare a challenger with the settings in force on later questions. Each is one observation."""
        gains = self.losses(self.forecasts(model, {})) - self.losses(self.forecasts(model, values))
        later = self.calls.assign(place=self._place, gain=gains)[self.asked_after(searched_until)]
        asked = later.groupby("place", as_index=False).agg(
            made_at=("made_at", "min"), share=("share", "mean"), gain=("gain", "mean"), calls=("gain", "size")
        )
        if asked.empty:
            return Judgement(UNCLEAR, np.nan, np.nan, np.nan, 0)
        sample = sample_of(asked, np.zeros(len(asked), int), 1, self._questions)
        means = group_means(sample, asked["gain"].to_numpy(), asked["calls"].to_numpy(float))
        (low,), (high,) = means.interval(self.settings.credibility.interval_level, _MIN_OBSERVATIONS)
        gain = float(means.mean[0])
        verdict = (
            WINS if low > 0 and gain >= self.settings.tuning.min_gain else LOSES if high < 0 else UNCLEAR
        )
        return Judgement(verdict, gain, float(low), float(high), len(asked))
