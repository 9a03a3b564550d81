"""The `skill` Shapley game, which credits the agents who moved the team's forecast toward what happened."""

import numpy as np

from kobo.scoring.credit.shapley import ShapleySplit


def split_skill(
    choices: np.ndarray,
    confidence: np.ndarray,
    is_right: np.ndarray,
    weights: np.ndarray,
    options: np.ndarray,
) -> ShapleySplit:
    """Return the Shapley values and interactions of n agents on m questions, in closed form.

    `choices` holds a code for each agent's answer, and `options` counts each question's options.

    A coalition is worth the gain in Brier score (summed over the options) of the team's weighted mean
    forecast over the uniform forecast u, when everyone outside the coalition forecasts u. With y the outcome,
    d_i agent i's weighted departure from u and D the coalition's sum of them, that is 2 (y - u)·D - D·D. The
    game is quadratic, so for any team size agent i's value is 2 (y - u)·d_i - d_i·D, with D over the whole
    team, and a pair's interaction is -2 d_i·d_j.
    """
    uniform = 1 / options[:, None]
    # A call spreads 1 - confidence evenly over the other options, so d_i = lean_i * (its choice as a unit
    # vector - u).
    lean = weights * (confidence - uniform) / (1 - uniform)
    agree = choices[:, :, None] == choices[:, None, :]
    products = lean[:, :, None] * lean[:, None, :] * (agree - uniform[:, :, None])
    values = 2 * lean * (is_right - uniform) - products.sum(axis=2)
    one, other = np.triu_indices(choices.shape[1], 1)
    return ShapleySplit(values, np.zeros(values.shape), -2 * products[:, one, other])


def split_skill_by_option(forecasts: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> ShapleySplit:
    """The same game on one question, where each agent's row of `forecasts` has every option's probability."""
    uniform = 1 / forecasts.shape[1]
    departures = weights[:, None] * (forecasts - uniform)
    products = departures @ departures.T
    values = 2 * departures @ (truth - uniform) - products.sum(axis=1)
    pairs = -2 * products[np.triu_indices(len(weights), 1)]
    return ShapleySplit(values[None], np.zeros((1, len(weights))), pairs[None])


def chance_given_to_truth(confidence: np.ndarray, grade: np.ndarray) -> np.ndarray:
    """Return the probability that a call gave to what happened, read as a forecast that it is right."""
    return grade * confidence + (1 - grade) * (1 - confidence)
