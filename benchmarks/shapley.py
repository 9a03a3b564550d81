"""Time `shapley_values` against shapiq's ExactComputer on simulated decisions among six agents."""

import timeit

import numpy as np
import shapiq

from kobo.scoring import shapley_values

AGENTS = 6
DECISIONS = 100_000
# shapiq solves one game at a time, so a few show its cost for each.
SHAPIQ_DECISIONS = 100
REPEATS = 5


def by_shapiq(contributions: np.ndarray, pnl: float) -> list[float]:
    computer = shapiq.ExactComputer(lambda coalitions: pnl * (coalitions @ contributions >= 0.6), AGENTS)
    values = computer("SV", order=1)
    return [values[(agent,)] for agent in range(AGENTS)]


def main() -> None:
    rng = np.random.default_rng(0)
    support = rng.uniform(0.4, 1, (DECISIONS, AGENTS))
    weights, pnl = rng.dirichlet(np.ones(AGENTS), DECISIONS), rng.normal(0, 100, DECISIONS)

    def ours() -> np.ndarray:
        return shapley_values(support, weights, pnl)

    def theirs() -> list[list[float]]:
        return [by_shapiq(support[row] * weights[row], pnl[row]) for row in range(SHAPIQ_DECISIONS)]

    np.testing.assert_allclose(ours()[:SHAPIQ_DECISIONS], theirs(), atol=1e-6)
    our_seconds = min(timeit.repeat(ours, number=1, repeat=REPEATS)) / DECISIONS
    their_seconds = min(timeit.repeat(theirs, number=1, repeat=REPEATS)) / SHAPIQ_DECISIONS
    speedup = their_seconds / our_seconds
    print(f"shapley_values        {our_seconds * 1e6:9.2f} µs a decision, {DECISIONS:,} in one call")
    print(f"shapiq ExactComputer  {their_seconds * 1e6:9.2f} µs a decision")
    print(f"The values agree. {speedup:,.0f} times faster.")


if __name__ == "__main__":
    main()
