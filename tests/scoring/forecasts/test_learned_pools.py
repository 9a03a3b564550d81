"""The learned pools against plain, one-question-at-a-time versions of their formulas."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from kobo.scoring.forecasts.ballots import Ballots
from kobo.scoring.forecasts.conditional_logit import Logit
from kobo.scoring.forecasts.expert_weights import ExpertWeights
from kobo.scoring.forecasts.timeline import NEVER, timeline_of
from kobo.settings import PoolingSettings

SKILLS = np.array([0.85, 0.6, 0.4, 0.35])
OPTIONS = 3


def simulated(questions, seed=0, absence=0.0):
    """Ballots, and the same as dense forecasts by question, agent and option, with NaN for the absent."""
    rng, shape = np.random.default_rng(seed), (questions, len(SKILLS))
    truth = rng.integers(OPTIONS, size=questions)
    said = (truth[:, None] + (rng.random(shape) > SKILLS) * rng.integers(1, OPTIONS, shape)) % OPTIONS
    sure, is_present = rng.uniform(0.5, 0.95, shape), rng.random(shape) >= absence
    is_present[:, -1] = True
    question, agent = np.nonzero(is_present)
    ballots = Ballots(
        question=question,
        option=question * OPTIONS + said[is_present],
        agent=agent,
        confidence=sure[is_present],
        is_probability=np.zeros(len(agent), bool),
        voice=np.ones(len(agent)),
        part=np.full(len(agent), np.nan),
        option_counts=np.full(questions, OPTIONS),
        is_two_sided=np.zeros(questions, bool),
        is_open_ended=np.zeros(questions, bool),
        domain=np.zeros(questions, int),
        truth=np.eye(OPTIONS)[truth].ravel(),
    )
    dense = np.where(np.eye(OPTIONS)[said] > 0, sure[..., None], (1 - sure[..., None]) / (OPTIONS - 1))
    return ballots, np.where(is_present[..., None], dense, np.nan), truth


def test_the_online_weights_follow_their_formulas_with_agents_absent():
    ballots, forecasts, truth = simulated(80, absence=0.3)
    experts, (regret, squared) = ExpertWeights(len(SKILLS), PoolingSettings()), np.zeros((2, len(SKILLS)))
    exponential, has_called = np.ones(len(SKILLS)), np.zeros(len(SKILLS), bool)
    for question, (rows, happened) in enumerate(zip(forecasts, np.eye(OPTIONS)[truth], strict=True)):
        experts.learn(ballots.on(np.array([question])))
        here = ~np.isnan(rows[:, 0])
        pooled = np.average(rows[here], axis=0, weights=np.maximum(regret / (1 + squared), 1e-9)[here])
        linearised = (pooled - rows[here]) @ (pooled - happened)
        regret[here] += linearised
        squared[here] += linearised**2
        pooled = np.average(rows[here], axis=0, weights=exponential[here])
        exponential[here] *= np.exp(
            ((pooled - happened) ** 2).sum() - ((rows[here] - happened) ** 2).sum(axis=1)
        )
        has_called |= here
        exponential[has_called] /= exponential[has_called].mean()
        exponential[here] = 0.99 * exponential[here] + 0.01
    assert experts.mlpol == pytest.approx(np.maximum(regret / (1 + squared), 1e-9))
    assert experts.exponential == pytest.approx(exponential)
    assert experts.mlpol.argmax() == experts.exponential.argmax() == 0


def test_the_logit_is_the_mode_that_scipy_finds():
    ballots, forecasts, truth = simulated(150)
    count, logs = len(SKILLS), np.log(np.maximum(forecasts, 0.02))
    votes = forecasts == forecasts.max(axis=2, keepdims=True)
    own = (0.5 * logs + votes) / count

    def scores(x):
        return (
            x[0] * logs.mean(axis=1) + x[1] * votes.mean(axis=1) + np.einsum("qao,a->qo", own, x[3:] + x[2])
        )

    def loss(x):
        prior = ((x - [0.3, 0.7, *[0] * (count + 1)]) / [0.5, 1, 0.3, *[1.5 * count**0.5] * count]) ** 2
        return prior.sum() / 2 - log_softmax(scores(x), axis=1)[np.arange(len(truth)), truth].sum()

    expected = np.exp(log_softmax(scores(minimize(loss, np.zeros(count + 3)).x), axis=1))
    fitted = Logit.unfitted(count, 1).refitted(ballots, np.arange(len(truth)))
    assert fitted.forecast(ballots) == pytest.approx(expected.ravel(), abs=2e-3)


def test_an_answer_that_only_the_unasked_gave_is_no_option():
    ballots, _, _ = simulated(1)
    said = {
        "option": np.array([0, 0, 1, 1]),
        "is_open_ended": np.array([True]),
        "truth": np.array([0.0, 1, 0]),
    }
    first_two, options = Ballots(**vars(ballots) | said).among(np.array([True, True, False, False]))
    assert (options.tolist(), first_two.truth.tolist()) == ([0, 2], [0, 1])


def test_a_question_sees_only_outcomes_from_before_it_and_an_undated_batch_goes_by_lot():
    def days(*numbers):
        return np.array(numbers, "datetime64[D]").astype("datetime64[us]")

    asked_at = days(1, 2, 4, 9, 9)
    timeline = timeline_of(asked_at, days(4, 3, "NaT", 9, 9), asked_at, np.array([0, 0, 0, 7, 5]))
    assert timeline.place.tolist() == [1, 0, NEVER, 3, 2]
    assert timeline.seen.tolist() == [0, 0, 1, 3, 2]
