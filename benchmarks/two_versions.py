"""This version's import and refresh beside another's, in turns, so that both meet the same machine.

python benchmarks/two_versions.py OTHER_CHECKOUT/.venv/bin/kobo [CALLS]
"""

import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measuring import KOBO, measure
from simulated_log import simulated_calls
from tabulate import tabulate

TINY_LOG = 6
TURNS = 3


def main() -> None:
    programs = {"other": Path(sys.argv[1]), "this": KOBO}
    calls = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for size in [*[TINY_LOG] * TURNS, calls]:
        for name, program in programs.items():
            with tempfile.TemporaryDirectory() as home:
                os.environ["KOBO_HOME"] = home
                simulated_calls(size).to_csv(path := Path(home) / "calls.csv", index=False)
                for command in (("import", "calls", path), ("refresh",)):
                    taken = measure(*command, program=program).seconds
                    seconds[f"{command[0]} of {size:,} calls"][name].append(taken)
    medians = {what: [statistics.median(each[name]) for name in programs] for what, each in seconds.items()}
    rows = [(what, other, this, other / this) for what, (other, this) in medians.items()]
    print(tabulate(rows, ["", "other: s", "this: s", "times as fast"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
