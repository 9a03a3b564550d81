"""How often equal agents get a verdict, and how soon a mended or broken one is noticed. All is simulated.

Usage: python benchmarks/verdicts.py [TEAMS]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from simulated_teams import EQUAL_TEAMS, calls_until_found, calls_until_kept, year_of_equals


def main(teams: int) -> None:
    rng = np.random.default_rng(0)
    for name, case in EQUAL_TEAMS.items():
        verdicts, changes = np.mean([year_of_equals(rng, *case) for _ in range(teams)], axis=0)
        print(f"Five equal agents, {name}: {verdicts:.1%} of {teams} teams got a verdict within a year.")
        print(f"  False changes for each agent in that year: {changes / 5:.2f}")
    runs = range(teams // 2)
    calls = np.median([calls_until_kept(rng) for _ in runs])
    print(f"Mended from 45% to 76%: kept after a median of {calls:.0f} calls.")
    for calls_a_day in (1, 5):
        calls = np.median([calls_until_found(rng, calls_a_day) for _ in runs])
        print(f"From 70% to 50%, at {calls_a_day} a day: found after a median of {calls:.0f} calls.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
