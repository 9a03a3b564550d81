"""Shapley values and pairwise interactions of games whose worth depends on a sum over the members."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, comb

import numpy as np

from kobo.settings import AttributionSettings

# A coalition's worth, from how far its members' contributions exceed what is needed.
Worth = Callable[[np.ndarray], np.ndarray]

# Coalitions valued at once. More would leave the cache, and start BLAS threads that stall on a busy machine.
_CELLS = 2**15
# Anything smaller is what rounding leaves when a null player's terms cancel.
ROUNDING = 1e-12
# A standard error from fewer independent draws is itself too noisy to quote.
_MIN_DRAWS = 10


@dataclass(frozen=True)
class Split:
    """m games among n agents. `pairs` follows the order of `np.triu_indices(n, 1)`."""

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
) -> Split:
    """The empty coalition is worth nothing, whatever `worth` says of it."""
    if contributions.shape[1] <= settings.max_exact_agents:
        return _exact(contributions, needed, worth, with_pairs)
    games = [_sampled(*game, worth, settings, with_pairs) for game in zip(contributions, needed, strict=True)]
    return Split(*map(np.array, zip(*games, strict=True)))


def _exact(contributions: np.ndarray, needed: np.ndarray, worth: Worth, with_pairs: bool) -> Split:
    games, agents = contributions.shape
    members, coefficients = _coalitions(agents, with_pairs)
    shares = np.empty((games, coefficients.shape[1]))
    step = max(_CELLS >> agents, 16)
    for first in range(0, games, step):
        rows = slice(first, first + step)
        shares[rows] = worth(contributions[rows] @ members - needed[rows, None]) @ coefficients
    shares[np.abs(shares) < ROUNDING] = 0
    return Split(shares[:, :agents], np.zeros((games, agents)), shares[:, agents:])


@lru_cache(maxsize=2)
def _coalitions(agents: int, with_pairs: bool) -> tuple[np.ndarray, np.ndarray]:
    """Who is in each non-empty coalition, and what its worth adds to each value and interaction.

    Both are linear in the worths, so one matrix product gives them all. The interaction is the index of
    Grabisch and Roubens (1999).
    """
    is_in = (np.arange(1, 2**agents)[:, None] >> np.arange(agents) & 1).astype(np.int8)
    size = is_in.sum(axis=1, keepdims=True, dtype=np.int8)
    coefficients = _signed_chances(is_in, size, agents, order=1)
    if with_pairs and agents > 1:
        one, other = np.triu_indices(agents, 1)
        pairs = _signed_chances(is_in[:, one] + is_in[:, other], size, agents, order=2)
        coefficients = np.hstack([coefficients, pairs])
    return is_in.T.astype(float), coefficients


def _signed_chances(present: np.ndarray, size: np.ndarray, agents: int, order: int) -> np.ndarray:
    """The chance that a coalition's other members are just those who come before the agent, or the pair."""
    rest = agents - order
    chance = np.array([1 / ((rest + 1) * comb(rest, before)) for before in range(rest + 1)])[size - present]
    return np.negative(chance, out=chance, where=(order - present) % 2 == 1)


def _sampled(
    contributions: np.ndarray, needed: float, worth: Worth, settings: AttributionSettings, with_pairs: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One game. Each random order is used in all its rotations, so everyone takes every place equally."""
    agents = len(contributions)
    draws = max(ceil(settings.permutations / agents), _MIN_DRAWS)
    # Seeded by the game itself: its values do not depend on its neighbours, nor share their errors.
    rng = np.random.default_rng([settings.seed, zlib.crc32(contributions.tobytes())])
    rotations = (np.arange(agents)[:, None] + np.arange(agents)) % agents
    orders = rng.permuted(np.tile(np.arange(agents), (draws, 1)), axis=1)[:, rotations]
    added = contributions[orders]
    margins = np.cumsum(added, axis=-1) - needed
    worths = worth(margins)
    gains = np.diff(worths, axis=-1, prepend=0)
    cells = orders + agents * np.arange(draws)[:, None, None]
    by_draw = np.bincount(cells.ravel(), gains.ravel()).reshape(draws, agents) / agents
    pairs = np.empty(0)
    if with_pairs:
        # What an agent adds after its neighbour, less what it would have added in the neighbour's place.
        before = (worths - gains)[..., :-1]
        together = gains[..., 1:] - (worth(margins[..., 1:] - added[..., :-1]) - before)
        cells = orders[..., :-1] * agents + orders[..., 1:]
        sums = np.bincount(cells.ravel(), together.ravel(), agents**2).reshape(agents, agents)
        # Two agents are neighbours in two of a draw's rotations, on average.
        pairs = (sums + sums.T)[np.triu_indices(agents, 1)] / (2 * draws)
    return by_draw.mean(axis=0), by_draw.std(axis=0, ddof=1) / np.sqrt(draws), pairs
