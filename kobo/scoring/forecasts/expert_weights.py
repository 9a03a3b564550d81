"""Two online rules that weigh agents by regret: how much better than the pool each would have done.

An agent is only ever compared with the pool on the questions that it called (the "sleeping experts"
reduction), so it gains nothing by taking easy ones. The rules are MLpol (Gaillard, Stoltz and van Erven,
2014), and exponential weights with a fixed share (Herbster and Warmuth, 1998).
"""

import numpy as np

from kobo.scoring.forecasts.ballots import Ballots
from kobo.scoring.forecasts.pooling import linear_pool
from kobo.settings import PoolingSettings

# Where no agent present has done better than the pool, this leaves them equal.
LEAST_MLPOL_WEIGHT = 1e-9
_LARGEST_EXPONENT = 50


class ExpertWeights:
    """Each agent's weight under both rules, as outcomes arrive."""

    def __init__(self, agent_count: int, settings: PoolingSettings) -> None:
        self._settings = settings
        self._regret, self._squared_regret = np.zeros((2, agent_count))
        self.mlpol = np.full(agent_count, LEAST_MLPOL_WEIGHT)
        self.exponential = np.ones(agent_count)
        # How many settled questions each agent has called, by its voice on each.
        self.questions = np.zeros(agent_count)

    def learn(self, settled: Ballots) -> None:
        calls = self._by_agent(settled, settled.voice)
        self.questions = self.questions + calls
        self._learn_mlpol(settled)
        self._learn_exponential(settled, calls)

    def _learn_mlpol(self, settled: Ballots) -> None:
        pooled = linear_pool(settled, settled.stated, self.mlpol[settled.agent] * settled.voice)
        # The gradient of the Brier score. It sums to zero on a question, so an even spread adds nothing.
        gradient = pooled - settled.truth
        lean = settled.stated - (1 - settled.stated) / (settled.options - 1)
        regret = settled.over_options(gradient * pooled)[settled.question] - lean * gradient[settled.option]
        self._regret += self._by_agent(settled, regret * settled.voice)
        self._squared_regret += self._by_agent(settled, regret**2 * settled.voice)
        self.mlpol = np.maximum(self._regret / (1 + self._squared_regret), LEAST_MLPOL_WEIGHT)

    def _learn_exponential(self, settled: Ballots, calls: np.ndarray) -> None:
        stated, rest = settled.stated, (1 - settled.stated) / (settled.options - 1)
        pooled = linear_pool(settled, stated, self.exponential[settled.agent] * settled.voice)
        # Each Brier score less the squares of the truth, which are the same for both.
        of_pool = settled.over_options(pooled * (pooled - 2 * settled.truth))
        own = stated**2 + rest * (1 - stated) - 2 * (rest + (stated - rest) * settled.truth[settled.option])
        own = np.where(np.isnan(settled.part), own, settled.part - 2 * settled.truth[settled.option])
        regret = self._by_agent(settled, (of_pool[settled.question] - own) / 2 * settled.voice)
        exponent = np.clip(self._settings.learning_rate * regret, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        weights = self.exponential * np.exp(exponent)
        # Each call returns a share of an agent's weight to 1, the mean, so that it can always come back.
        kept = (1 - self._settings.fixed_share) ** calls
        has_record = self.questions > 0
        self.exponential = np.where(has_record, kept * weights / weights[has_record].mean() + 1 - kept, 1)

    def _by_agent(self, settled: Ballots, values: np.ndarray) -> np.ndarray:
        return np.bincount(settled.agent, values, len(self.mlpol))
