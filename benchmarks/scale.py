"""Time and peak memory of each stage at 100,000 and 1,000,000 simulated calls, beside the baselines.

python benchmarks/scale.py [CALLS ...]
"""

import os
import statistics
import sys
import tempfile
import time
import timeit
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapley
from history import Compared, compare_history
from measuring import Measured, measure, stages_of
from simulated_log import DOMAINS, simulated_calls
from tabulate import tabulate

from kobo import Workspace
from kobo.base.folder import find_folder
from kobo.demo.market import simulate_market
from kobo.records.ledger_schema import MARKET_SERIES
from kobo.warehouse.snapshot import open_snapshot

SIZES = (100_000, 1_000_000)
ALMOST_EMPTY = 60
DAYS = 3650
LOOK_UPS = 2000
# The ten years end early enough for one more day of calls to have its outcomes.
NEW_DAY = pd.Timestamp.now().normalize() - pd.Timedelta(days=3)
FIRST_DAY = NEW_DAY - pd.Timedelta(days=DAYS)


@dataclass(frozen=True)
class Run:
    calls: int
    importing: Measured
    full: Measured
    after_a_day: Measured
    stages: dict[str, dict[str, Measured]]


def run_pipeline(calls: int, scratch: Path, *, has_market: bool = True) -> Run:
    os.environ["KOBO_WORKSPACE"] = f"calls-{calls}"
    path = scratch / "rows.csv"
    simulated_calls(calls, start=FIRST_DAY, days=DAYS).to_csv(path, index=False)
    importing = measure("import", "calls", path)
    market = simulate_market(FIRST_DAY.date(), NEW_DAY.date(), seed=0).days
    for series in MARKET_SERIES if has_market else ():
        market[["date", series]].to_csv(path, index=False, header=["date", "value"])
        measure("import", "market", "--series", series, path)
    full = measure("refresh")
    stages = {"full": stages_of(full, find_folder(None))}
    simulated_calls(max(calls // DAYS, 6), seed=1, start=NEW_DAY, days=1).to_csv(path, index=False)
    measure("import", "calls", path)
    after_a_day = measure("refresh")
    return Run(
        calls, importing, full, after_a_day, stages | {"day": stages_of(after_a_day, find_folder(None))}
    )


def warm_p95_ms() -> float:
    workspace, rng = Workspace.open(), np.random.default_rng(0)
    agents, seconds = workspace.agents(), []
    for agent in agents:
        workspace.credibility(agent)
    for agent, domain in zip(
        rng.choice(agents, LOOK_UPS).tolist(), rng.choice(DOMAINS, LOOK_UPS), strict=True
    ):
        started = time.perf_counter()
        workspace.credibility(agent, context={"domain": domain})
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.quantile(seconds, 0.95))


def outcome_in_score_seconds() -> list[float]:
    """From recording each of some outcomes until a score includes it. The first also loads libraries."""
    workspace, seconds = Workspace.open(), []
    for number in range(21):
        before = workspace.credibility("agent50").n
        workspace.record_call(f"live {number}", "agent50", NEW_DAY, answer="yes")
        started = time.perf_counter()
        workspace.record_outcome(f"live {number}", "yes")
        if workspace.credibility("agent50").n != before + 1:
            raise RuntimeError("The outcome is not in the score.")
        seconds.append(time.perf_counter() - started)
    return seconds


def yardstick_ms() -> float:
    """A shared machine's speed swings, so a fixed loop is timed beside the rest."""
    return 1000 * statistics.median(timeit.repeat("sum(n * n for n in range(10**6))", number=1, repeat=15))


def command_seconds(*arguments: str) -> float:
    return statistics.median(measure(*arguments).seconds for _ in range(7))


def figures_of(run: Run, empty: Run, history: Compared) -> dict[str, float]:
    figures = {
        "import, rows a second": run.calls / run.importing.seconds,
        "import, GB": run.importing.gigabytes,
        "full daily refresh, s": run.full.seconds,
        "full daily refresh, GB": run.full.gigabytes,
        "refresh after one new day, s": run.after_a_day.seconds,
        "the same when almost empty, s": empty.after_a_day.seconds,
        "their ratio": run.after_a_day.seconds / empty.after_a_day.seconds,
        "warm Workspace.credibility with a context, p95 ms": warm_p95_ms(),
        "kobo credibility AGENT --context, s": command_seconds(
            "credibility", "agent50", "--context", "domain=law"
        ),
        "kobo credibility, of everyone, s": command_seconds("credibility"),
        "credibility_history, s": history.seconds,
        "pandas for each date, s": history.pandas_seconds,
        "pandas over credibility_history": history.pandas_seconds / history.seconds,
        "their largest difference": history.largest_difference,
        "yardstick: a million squares in Python, ms": yardstick_ms(),
    }
    # Last, because it leaves the ledger ahead of the snapshot.
    first, *later = outcome_in_score_seconds()
    return figures | {
        "a new outcome is in the score, s": statistics.median(later),
        "the same for a process's first, s": first,
        "times sooner than by a refresh": run.after_a_day.seconds / statistics.median(later),
    }


def print_stages(run: Run) -> None:
    rows = [
        (
            name,
            full.seconds,
            full.gigabytes,
            run.stages["day"][name].seconds,
            run.stages["day"][name].gigabytes,
        )
        for name, full in run.stages["full"].items()
    ]
    headers = [f"{run.calls:,} calls", "full: s", "GB", "after a day: s", "GB"]
    print(tabulate(rows, headers, floatfmt=".2f"), end="\n\n", flush=True)


def main() -> None:
    sizes, figures, runs = [int(each) for each in sys.argv[1:]] or SIZES, {}, []
    with tempfile.TemporaryDirectory() as home:
        os.environ["KOBO_HOME"] = home
        empty = run_pipeline(ALMOST_EMPTY, Path(home), has_market=False)
        for calls in sizes:
            runs.append(run := run_pipeline(calls, Path(home)))
            print_stages(run)
            figures[f"{calls:,} calls"] = figures_of(
                run, empty, compare_history(open_snapshot(find_folder(None)))
            )
    cells = pd.DataFrame(figures).map(lambda value: f"{value:,.0f}" if value >= 100 else f"{value:.3g}")
    print(tabulate(cells, "keys", disable_numparse=True), end="\n\n")
    first, last = runs[0], runs[-1]
    print(
        f"{last.calls / first.calls:g} times the calls: import takes "
        f"{last.importing.seconds / first.importing.seconds:.1f} times as long, and a full refresh "
        f"{last.full.seconds / first.full.seconds:.1f} times.\n"
    )
    shapley.main()


if __name__ == "__main__":
    main()
