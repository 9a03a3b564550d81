"""A cascade: ask the best agent, then the next few, and stop once the answer is likely enough.

Each stage has a conditional logit of its own, since one agent's word and the agreement of five are different
evidence. Where calls have grades but no answers nothing can be pooled, so one agent is asked.
"""

from dataclasses import dataclass, replace

import numpy as np

from kobo.scoring.forecasts.ballots import Ballots
from kobo.scoring.forecasts.conditional_logit import MOST_QUESTIONS, Logit
from kobo.scoring.memo import NO_MEMO, Memo
from kobo.scoring.routing.ranking import Attempts, Comparison, Ratings, by_thrift, by_worth
from kobo.settings import RoutingSettings


@dataclass(frozen=True)
class Log:
    """Who was asked each question and, where they gave answers, their ballots on the same questions."""

    attempts: Attempts
    ballots: Ballots | None

    def on(self, questions: np.ndarray) -> "Log":
        return Log(self.attempts.on(questions), self.ballots and self.ballots.on(questions))

    def stage(self, is_asked: np.ndarray) -> tuple[Ballots, np.ndarray]:
        """The ballots of these attempts alone, and the number that each of their options has in the log."""
        assert self.ballots is not None
        return self.ballots.among(is_asked[self.attempt_of_ballots()])

    def attempt_of_ballots(self) -> np.ndarray:
        attempts, ballots = self.attempts, self.ballots
        assert ballots is not None
        keys = attempts.question * attempts.agent_count + attempts.agent
        return keys.searchsorted(ballots.question * attempts.agent_count + ballots.agent)


@dataclass(frozen=True)
class Router:
    comparison: Comparison
    # How many questions the agents were compared on.
    questions: int
    # By the number of agents that a stage has asked. It is empty where calls have no answers.
    stages: dict[int, Logit]

    @classmethod
    def untrained(cls, log: Log, settings: RoutingSettings) -> "Router":
        stages = {}
        if log.ballots:
            logit = Logit.unfitted(log.attempts.agent_count, log.ballots.domain.max() + 1)
            stages = dict.fromkeys(sorted(settings.stages), logit)
        return cls(Comparison.of(log.attempts.on(np.arange(0))), 0, stages)

    def ranks(self, asked: Attempts, settings: RoutingSettings) -> tuple[np.ndarray, Ratings]:
        """Each agent's turn on its question, from 0, and the ratings that gave it."""
        ratings = self.comparison.rate(asked)
        return by_worth(asked, ratings, settings) if self.stages else by_thrift(asked, ratings), ratings

    def retrained(
        self,
        log: Log,
        settled: np.ndarray,
        is_fair: np.ndarray,
        is_bought: np.ndarray,
        settings: RoutingSettings,
        memo: Memo = NO_MEMO,
    ) -> "Router":
        """Learn from the `settled` questions, and from no attempt but those that were bought.

        Agents are compared only on fair questions, where each was asked whatever the others had said.
        """
        fair = settled[is_fair[settled] & (log.attempts.sizes[settled] > 1)]
        router = Router(Comparison.of(log.attempts.on(fair[-MOST_QUESTIONS:])), len(fair), self.stages)
        if not self.stages or not len(latest := settled[-MOST_QUESTIONS:]):
            return router
        known, is_missing = log.on(latest), ~is_bought[log.attempts.rows_of(latest)]
        (ranks, _), stages = router.ranks(known.attempts, settings), dict(self.stages)
        for size, logit in self.stages.items():
            is_usable = known.attempts.sizes >= size
            if is_usable.any():
                ballots, _ = known.stage(ranks < size)
                is_usable &= (known.attempts.by_question(is_missing & (ranks < size)) == 0) & (
                    ballots.voices > 0
                )
                stages[size] = logit.refitted(ballots, np.flatnonzero(is_usable), memo)
        return replace(router, stages=stages)

    def answers(self, size: int, ballots: Ballots) -> tuple[np.ndarray, np.ndarray]:
        """Each question's option at this stage, and its probability, which is 0 if nobody has answered."""
        probability = self.stages[size].forecast(ballots)
        chosen = ballots.chosen(probability)
        return chosen, probability[chosen] * (ballots.voices > 0)


def is_full_round(lot: np.ndarray, settings: RoutingSettings) -> np.ndarray:
    """Whether a question with this random number is one on which everyone is asked, to keep records fresh."""
    return lot % settings.ask_all_every == 0
