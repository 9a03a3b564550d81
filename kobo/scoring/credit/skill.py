"""The `skill` game: who moved the team's forecast toward what happened."""

import numpy as np

from kobo.scoring.credit.shapley import Split


def split_skill(
    choices: np.ndarray,
    confidence: np.ndarray,
    is_right: np.ndarray,
    weights: np.ndarray,
    options: np.ndarray,
) -> Split:
    """m questions among n agents. `choices` are codes, and `options` counts each question's options.

    A coalition is worth what the team's weighted mean forecast gains over the uniform forecast u in Brier
    score (summed over the options), when everyone outside it forecasts u. With y the outcome, d_i agent
    i's weighted departure from u and D the coalition's sum of them, that is 2 (y - u)·D - D·D. The game
    is quadratic, so for any team size agent i's value is 2 (y - u)·d_i - d_i·D, with D over the whole
    team, and a pair's interaction is -2 d_i·d_j.
    """
    uniform = 1 / options[:, None]
    # A call spreads the rest evenly, so d_i = lean_i * (its choice as a unit vector - u).
    lean = weights * (confidence - uniform) / (1 - uniform)
    agree = choices[:, :, None] == choices[:, None, :]
    products = lean[:, :, None] * lean[:, None, :] * (agree - uniform[:, :, None])
    values = 2 * lean * (is_right - uniform) - products.sum(axis=2)
    one, other = np.triu_indices(choices.shape[1], 1)
    return Split(values, np.zeros(values.shape), -2 * products[:, one, other])


def chance_given_to_truth(confidence: np.ndarray, grade: np.ndarray) -> np.ndarray:
    """Reading a call as a yes-or-no forecast of being right, the chance it gave to what happened."""
    return grade * confidence + (1 - grade) * (1 - confidence)
