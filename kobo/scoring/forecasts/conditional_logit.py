"""A conditional logit (McFadden, 1974) that turns ballots into a probability for each option.

An option's score is a weighted sum of the evidence for it, and the probabilities are the softmax of the
scores. Unlike a weighted mean, it can be surer than any agent when they agree, and can undo a shared bias.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array

from kobo.scoring.forecasts.ballots import Ballots
from kobo.scoring.memo import NO_MEMO, Memo

# The terms that all agents share, with the mean and the standard deviation of each one's normal prior.
PRIORS = {
    "log probability": (1.0, 0.5),
    "log confidence": (0.3, 0.5),
    "share of votes": (0.7, 1.0),
    "first side": (0.0, 0.5),
    "anything else": (0.0, 1.0),
}
_MEANS, _DEVIATIONS = np.array(list(PRIORS.values())).T
# An agent's or a domain's own term multiplies this blend of the first three, and its prior is centred on 0.
_OWN_BLEND = np.array([0.5, 0.5, 1])
_AGENT_DEVIATION = 1.5
_DOMAIN_DEVIATION = 0.3
_LEAST_PROBABILITY = 0.02
# A fit takes the latest questions, which keeps it quick and lets it follow a change.
MOST_QUESTIONS = 3000
_MOST_OPTIONS = 30_000
# Only this many of the busiest agents, and as many domains, get a term of their own.
_MOST_OWN_TERMS = 100
# The usual line-up is this quantile of the voices on a question. It is high, since a router asks
# everyone only now and then.
LINEUP_QUANTILE = 0.95
# A step that promises to lower the loss by less than this is the last.
_LAST_GAIN = 0.1
_MAX_STEPS = 50


@dataclass(frozen=True)
class Logit:
    """The coefficients: one for each of PRIORS, and each agent's and each domain's departure from those."""

    shared: np.ndarray
    by_agent: np.ndarray
    by_domain: np.ndarray
    # How many voices its questions usually had. With fewer, there is less evidence.
    lineup: float

    @classmethod
    def unfitted(cls, agent_count: int, domain_count: int) -> "Logit":
        return cls(_MEANS, np.zeros(agent_count), np.zeros(domain_count), 0.0)

    def forecast(self, ballots: Ballots) -> np.ndarray:
        """Each option's probability."""
        shared, own = _evidence(ballots, self.lineup)
        departures = self.by_agent[ballots.agent] + self.by_domain[ballots.domain][ballots.question]
        return _softmax(ballots, shared @ self.shared + ballots.by_option(own * departures))

    def pull(self, ballots: Ballots) -> np.ndarray:
        """How hard each ballot would pull toward its option, were all of them equally confident."""
        lean = np.log(4 * (ballots.options - 1))
        terms, own = _terms(ballots, lean)
        departures = self.by_agent[ballots.agent] + self.by_domain[ballots.domain][ballots.question]
        return self.shared[: len(terms)] @ terms + own * departures

    def refitted(self, ballots: Ballots, settled: np.ndarray, memo: Memo = NO_MEMO) -> "Logit":
        """The likeliest coefficients, given the latest of the `settled` questions. It starts from these."""
        latest = settled[-MOST_QUESTIONS:][::-1]
        latest = latest[np.cumsum(ballots.option_counts[latest]) <= _MOST_OPTIONS]
        if not len(latest):
            return self
        known = ballots.on(latest)
        lineup = float(np.quantile(known.voices, LINEUP_QUANTILE))
        start = [self.shared, self.by_agent, self.by_domain]
        inputs = ["logit", *start, *(getattr(known, each.name) for each in fields(known))]
        fitted = memo.result(inputs, lambda: self._fitted(known, lineup))
        shared, by_agent, by_domain = np.split(fitted, np.cumsum([len(each) for each in start[:2]]))
        return Logit(shared, by_agent, by_domain, lineup)

    def _fitted(self, known: Ballots, lineup: float) -> np.ndarray:
        """The shared coefficients, then each agent's, and then each domain's."""
        shared, own = _evidence(known, lineup)
        agents, of_agents = _own_columns(known, known.agent, own)
        domains, of_domains = _own_columns(known, known.domain[known.question], own)
        # The evidence was divided by the line-up, so this leaves the agents together as free in any team.
        deviations = [_AGENT_DEVIATION * lineup**0.5] * len(agents) + [_DOMAIN_DEVIATION] * len(domains)
        fitted = _most_likely(
            known,
            np.hstack([shared, of_agents, of_domains]),
            np.concatenate([self.shared, self.by_agent[agents], self.by_domain[domains]]),
            np.append(_MEANS, np.zeros(len(deviations))),
            np.append(_DEVIATIONS, deviations),
        )
        by_agent, by_domain = np.zeros(len(self.by_agent)), np.zeros(len(self.by_domain))
        common, by_agent[agents], by_domain[domains] = np.split(fitted, np.cumsum([len(PRIORS), len(agents)]))
        return np.concatenate([common, by_agent, by_domain])


def _terms(ballots: Ballots, lean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each ballot's part in the first three of PRIORS, and the one figure that its own terms multiply."""
    is_answer = ~ballots.is_probability
    terms = np.array([lean * ~is_answer, lean * is_answer, is_answer]) * ballots.voice
    return terms, _OWN_BLEND @ terms


def _evidence(ballots: Ballots, lineup: float) -> tuple[np.ndarray, np.ndarray]:
    """A row of the shared terms for each option, and each ballot's own evidence for its option."""
    rest = (1 - ballots.stated) / (ballots.options - 1)
    lean = np.log(np.maximum(ballots.stated, _LEAST_PROBABILITY) / np.maximum(rest, _LEAST_PROBABILITY))
    # A part's voice is its probability. Without that, each option gets its log probability once.
    of_part = np.log(np.maximum(ballots.part / _LEAST_PROBABILITY, 1)) / ballots.part
    terms, own = _terms(ballots, np.where(np.isnan(of_part), lean, of_part))
    # Probabilities are averaged. Answers add up, so that one of eleven is never read as a unanimous team.
    voices = ballots.voices[ballots.question]
    scale = 1 / np.where(ballots.is_probability, voices, np.maximum(voices, lineup))
    is_first, is_last = np.zeros((2, len(ballots.truth)))
    is_first[ballots.first_option] = ballots.is_two_sided
    is_last[ballots.first_option + ballots.option_counts - 1] = ballots.is_open_ended
    return np.column_stack([*map(ballots.by_option, terms * scale), is_first, is_last]), own * scale


def _own_columns(ballots: Ballots, owner: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The busiest owners, such as agents, and a column for each of its evidence for each option."""
    counts = np.bincount(owner)
    owners = np.argsort(-counts, kind="stable")[: min(int(np.count_nonzero(counts)), _MOST_OWN_TERMS)]
    width = len(owners) + 1
    column = np.full(len(counts), len(owners))
    column[owners] = np.arange(len(owners))
    cells = np.bincount(ballots.option * width + column[owner], own, len(ballots.truth) * width)
    return owners, cells.reshape(-1, width)[:, :-1]


def _softmax(ballots: Ballots, scores: np.ndarray) -> np.ndarray:
    asked = ballots.option_question
    odds = np.exp(scores - np.maximum.reduceat(scores, ballots.first_option)[asked])
    return odds / ballots.over_options(odds)[asked]


def _most_likely(
    ballots: Ballots, evidence: np.ndarray, start: np.ndarray, means: np.ndarray, deviations: np.ndarray
) -> np.ndarray:
    """The mode of the posterior, by Newton's method. A step is halved until it lowers the loss."""
    precision, options = deviations**-2.0, np.arange(len(ballots.truth))
    # As a sparse product, summing rows by question is many times quicker than `over_options`.
    ends = np.append(ballots.first_option, len(options))

    def at(coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        chance = _softmax(ballots, evidence @ coefficients)
        loss = -ballots.truth @ np.log(np.maximum(chance, 1e-300))
        return chance, loss + precision @ (coefficients - means) ** 2 / 2

    coefficients, (chance, loss) = start, at(start)
    for _ in range(_MAX_STEPS):
        gradient = evidence.T @ (chance - ballots.truth) + precision * (coefficients - means)
        scaled, expected = evidence * np.sqrt(chance)[:, None], csr_array((chance, options, ends)) @ evidence
        step = np.linalg.solve(scaled.T @ scaled - expected.T @ expected + np.diag(precision), gradient)
        if gradient @ step < _LAST_GAIN:
            return coefficients - step
        while (tried := at(coefficients - step))[1] > loss:
            step /= 2
        coefficients, (chance, loss) = coefficients - step, tried
    return coefficients
