"""Shapley values and pairwise interactions of games whose worth depends on a sum over the members."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, comb

import numpy as np

from kobo.settings import AttributionSettings

# The characteristic function: a coalition's worth, given its members' summed contributions minus what is
# needed.
Worth = Callable[[np.ndarray], np.ndarray]

# How many coalitions are valued at once. More would overflow the processor's cache, and start BLAS threads
# that stall on a busy machine.
_COALITIONS_AT_ONCE = 2**15
# A smaller value is treated as zero. It is the rounding error left when a null player's terms cancel.
ROUNDING = 1e-12
# The most places in sampled orders that are held in memory at once.
_PLACES_AT_ONCE = 1_000_000
# A standard error from fewer independent draws is itself too noisy to quote.
_MIN_DRAWS = 10


@dataclass(frozen=True)
class ShapleySplit:
    """The Shapley values of n agents in m games, as an (m, n) array, with their standard errors.

    `pairs` holds the interaction of each pair of agents, in the order of `np.triu_indices(n, 1)`.
    """

    values: np.ndarray
    standard_errors: np.ndarray
    pairs: np.ndarray


def split_worth(
    contributions: np.ndarray,
    needed: np.ndarray,
    worth: Worth,
    settings: AttributionSettings,
    *,
    with_pairs: bool = False,
) -> ShapleySplit:
    """Compute Shapley values for each row of `contributions`, which is one game.

    They are exact for up to `settings.max_exact_agents` agents, and sampled beyond that. The empty coalition
    is always worth zero, whatever `worth` would give it.
    """
    if contributions.shape[1] <= settings.max_exact_agents:
        return _exact_split(contributions, needed, worth, with_pairs)
    games = [
        _sampled_split(*game, worth, settings, with_pairs) for game in zip(contributions, needed, strict=True)
    ]
    return ShapleySplit(*map(np.array, zip(*games, strict=True)))


def _exact_split(
    contributions: np.ndarray, needed: np.ndarray, worth: Worth, with_pairs: bool
) -> ShapleySplit:
    games, agents = contributions.shape
    members, coefficients = _coalitions(agents, with_pairs)
    shares = np.empty((games, coefficients.shape[1]))
    step = max(_COALITIONS_AT_ONCE >> agents, 16)
    for first in range(0, games, step):
        rows = slice(first, first + step)
        shares[rows] = worth(contributions[rows] @ members - needed[rows, None]) @ coefficients
    shares[np.abs(shares) < ROUNDING] = 0
    return ShapleySplit(shares[:, :agents], np.zeros((games, agents)), shares[:, agents:])


@lru_cache(maxsize=2)
def _coalitions(agents: int, with_pairs: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the members of each non-empty coalition, and its coefficient in each value and interaction.

    Values and interactions are both linear in the coalitions' worths, so one matrix product gives them all.
    The interaction is the Shapley interaction index of Grabisch and Roubens (1999).
    """
    is_in = (np.arange(1, 2**agents)[:, None] >> np.arange(agents) & 1).astype(np.int8)
    size = is_in.sum(axis=1, keepdims=True, dtype=np.int8)
    coefficients = _shapley_coefficients(is_in, size, agents, order=1)
    if with_pairs and agents > 1:
        one, other = np.triu_indices(agents, 1)
        pairs = _shapley_coefficients(is_in[:, one] + is_in[:, other], size, agents, order=2)
        coefficients = np.hstack([coefficients, pairs])
    return is_in.T.astype(float), coefficients


def _shapley_coefficients(present: np.ndarray, size: np.ndarray, agents: int, order: int) -> np.ndarray:
    """Return each coalition's Shapley coefficient for an agent (`order` 1) or a pair (`order` 2).

    Its size is the chance that, in a random order, the coalition's other members are exactly those who come
    before the agent or the pair. It is negative if the coalition lacks the agent, or exactly one of the pair.
    """
    rest = agents - order
    chance = np.array([1 / ((rest + 1) * comb(rest, before)) for before in range(rest + 1)])[size - present]
    return np.negative(chance, out=chance, where=(order - present) % 2 == 1)


def _sampled_split(
    contributions: np.ndarray, needed: float, worth: Worth, settings: AttributionSettings, with_pairs: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Estimate one game's values, standard errors and interactions by permutation sampling.

    Each random order is used in all its rotations, so that every agent takes every position equally often.
    """
    agents = len(contributions)
    draws = max(ceil(settings.permutations / agents), _MIN_DRAWS)
    # Seed from the game itself, so that its values do not depend on the other games or share their sampling
    # errors.
    rng = np.random.default_rng([settings.seed, zlib.crc32(contributions.tobytes())])
    starts = rng.permuted(np.tile(np.arange(agents), (draws, 1)), axis=1)
    step = max(_PLACES_AT_ONCE // agents**2, 1)
    by_draw, sums = np.empty((draws, agents)), np.zeros((agents, agents))
    for first in range(0, draws, step):
        own = slice(first, first + step)
        by_draw[own], together = _gains_in_rotations(starts[own], contributions, needed, worth, with_pairs)
        sums += together
    # Two agents are neighbours in two of a draw's rotations, on average.
    pairs = (sums + sums.T)[np.triu_indices(agents, 1)] / (2 * draws) if with_pairs else np.empty(0)
    return by_draw.mean(axis=0), by_draw.std(axis=0, ddof=1) / np.sqrt(draws), pairs


def _gains_in_rotations(
    starts: np.ndarray, contributions: np.ndarray, needed: float, worth: Worth, with_pairs: bool
) -> tuple[np.ndarray, np.ndarray | float]:
    """Each agent's mean gain over the rotations of each order, and each pair's summed gain as neighbours."""
    draws, agents = starts.shape
    orders = starts[:, (np.arange(agents)[:, None] + np.arange(agents)) % agents]
    added = contributions[orders]
    margins = np.cumsum(added, axis=-1) - needed
    worths = worth(margins)
    gains = np.diff(worths, axis=-1, prepend=0)
    cells = orders + agents * np.arange(draws)[:, None, None]
    by_draw = np.bincount(cells.ravel(), gains.ravel()).reshape(draws, agents) / agents
    if not with_pairs:
        return by_draw, 0
    # What an agent adds after its neighbour, less what it would have added in the neighbour's place.
    before = (worths - gains)[..., :-1]
    together = gains[..., 1:] - (worth(margins[..., 1:] - added[..., :-1]) - before)
    cells = orders[..., :-1] * agents + orders[..., 1:]
    return by_draw, np.bincount(cells.ravel(), together.ravel(), agents**2).reshape(agents, agents)
