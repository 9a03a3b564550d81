"""The `threshold` and `smooth` Shapley games, which split a decision's profit or loss (pnl) among agents."""

import numpy as np
from numpy.typing import ArrayLike

from kobo.base.errors import KoboError
from kobo.scoring.credit.shapley import ShapleySplit, Worth, split_worth
from kobo.settings import AttributionSettings

# 0.3 * 2/3 + 0.4 falls short of 0.6 in floating point, and must still count as reaching it.
_TOLERANCE = 1e-9


def shapley_values(
    support: ArrayLike, weights: ArrayLike, pnl: ArrayLike, threshold: float = 0.6
) -> np.ndarray:
    """Each agent's Shapley value (Shapley, 1953) in each of m decisions among n agents.

    A coalition is worth the decision's pnl if the sum of weight * support over its members reaches
    `threshold`, and otherwise nothing. So a row sums to its pnl, or to zero if even the whole team falls
    short. Weights are used as given. Values are exact up to 16 agents, and a seeded sample beyond.

    `support` has shape (m, n), `weights` (n,) or (m, n), `pnl` (m,), and the result (m, n).
    """
    support, weights, pnl = (
        _as_finite_array("support", support),
        _as_finite_array("weights", weights),
        _as_finite_array("pnl", pnl),
    )
    needed = _as_finite_array("threshold", threshold)
    if support.ndim != 2:
        raise KoboError(
            f"support must have the shape (decisions, agents), not {support.shape}. "
            "For one decision, pass [support] and [pnl]."
        )
    decisions, agents = support.shape
    if weights.shape not in ((agents,), support.shape):
        raise KoboError(f"weights must have the shape {(agents,)} or {support.shape}, not {weights.shape}.")
    if pnl.shape != (decisions,):
        raise KoboError(f"pnl must have the shape {(decisions,)}, one for each decision, not {pnl.shape}.")
    if needed.ndim:
        raise KoboError("threshold must be one number.")
    if not support.size:
        return np.zeros(support.shape)
    split = split_worth(support * weights, np.full(decisions, needed), _step_worth, AttributionSettings())
    # Adding zero turns the -0.0 of a null player in a losing decision into 0.0.
    return split.values * pnl[:, None] + 0.0


def split_decisions(
    game: str, support: np.ndarray, weights: np.ndarray, risk: np.ndarray, settings: AttributionSettings
) -> ShapleySplit:
    """Split one unit of pnl in each decision into Shapley values, and give each pair's interaction.

    A coalition needs its weighted support to reach a threshold, which rises with the decision's `risk`. In
    the `threshold` game it is then worth 1, and otherwise 0. The `smooth` game replaces that step with a
    sigmoid.
    """

    def sigmoid(margin: np.ndarray) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(margin / (2 * settings.smoothness))

    worths: dict[str, Worth] = {"threshold": _step_worth, "smooth": sigmoid}
    needed = settings.threshold + settings.risk_weight * risk
    return split_worth(support * weights, needed, worths[game], settings, with_pairs=True)


def _step_worth(margin: np.ndarray) -> np.ndarray:
    return (margin >= -_TOLERANCE).astype(float)


def _as_finite_array(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        raise KoboError(f"{name} must hold only numbers, in rows of equal length.") from None
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist() if array.ndim else ""
        raise KoboError(f"{name}{place} is missing or infinite. Every value must be a finite number.")
    return array
