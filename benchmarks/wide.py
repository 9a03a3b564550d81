"""Time and peak memory with very many agents, each beside the same case with a tenth of them.

python benchmarks/wide.py [CASE ...]
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from measuring import measure, stages_of
from tabulate import tabulate

from kobo import Workspace
from kobo.base.folder import find_folder
from kobo.web.app import build_app
from kobo.web.guard import Guard


def log_of(question: np.ndarray, agent: np.ndarray) -> pd.DataFrame:
    """Yes-or-no calls, with the questions spread over 800 days."""
    rng = np.random.default_rng(1)
    outcome = (rng.random(question.max() + 1) < 0.5)[question]
    is_right = rng.random(len(agent)) < np.linspace(0.45, 0.8, agent.max() + 1)[agent]
    asked = pd.Timestamp("2024-01-01") + pd.to_timedelta(question * 800 // (question.max() + 1), "D")
    return pd.DataFrame(
        {
            "question": question,
            "agent": [f"agent{each}" for each in agent],
            "made_at": asked,
            "answer": np.where(is_right == outcome, "yes", "no"),
            "confidence": rng.uniform(0.5, 1, len(agent)).round(2),
            "outcome": np.where(outcome, "yes", "no"),
            "resolved_at": asked + pd.Timedelta(days=1),
        }
    )


def everyone_on(questions: int) -> Callable[[int], pd.DataFrame]:
    return lambda agents: log_of(*(each.ravel() for each in np.indices((questions, agents))))


def four_calls_each(agents: int) -> pd.DataFrame:
    """Five agents to a question, all in one team."""
    rng = np.random.default_rng(0)
    return log_of(np.arange(4 * agents) // 5, np.concatenate([rng.permutation(agents) for _ in range(4)]))


CASES = {
    "crowded": ("on each of 400 questions", 300, everyone_on(400)),
    "one": ("on one question", 1000, everyone_on(1)),
    "sparse": ("with four calls each", 5000, four_calls_each),
}


def imported(name: str, log: pd.DataFrame) -> None:
    os.environ["KOBO_WORKSPACE"] = name
    log.to_csv(path := Path(os.environ["KOBO_HOME"]) / "log.csv", index=False)
    measure("import", "calls", path)


def run(name: str, log: pd.DataFrame) -> dict[str, object]:
    imported(name, log)
    refresh, workspace = measure("refresh"), Workspace.open()
    stages = stages_of(refresh, find_folder(None))
    slowest = sorted(stages, key=lambda step: -stages[step].seconds)[:4]
    client, started = TestClient(build_app(workspace, Guard()), "http://127.0.0.1"), time.perf_counter()
    client.get("/agents").raise_for_status()
    return {
        "refresh, s": refresh.seconds,
        "GB": refresh.gigabytes,
        "list of agents, s": time.perf_counter() - started,
        "rows of history": workspace.session().results().snapshot.row_count("credibility_history"),
        "longest steps": ", ".join(f"{step} {stages[step].seconds:.0f}" for step in slowest),
    }


def record_call_ms(question: str) -> float:
    workspace, seconds = Workspace.open(), []
    for number in range(30):
        started = time.perf_counter()
        workspace.record_call(question, f"agent{number}", answer="yes", sample="new")
        seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)


def main() -> None:
    wanted, rows = sys.argv[1:] or [*CASES, "record"], []
    with tempfile.TemporaryDirectory() as os.environ["KOBO_HOME"]:
        for name, (words, agents, simulate) in CASES.items():
            for size in (agents // 10, agents) if name in wanted else ():
                rows.append({"agents": f"{size:,} {words}"} | run(f"{name}-{size}", simulate(size)))
        print(tabulate(rows, "keys", floatfmt=".2f", intfmt=","))
        if "record" in wanted:
            busy = everyone_on(200)(100).rename(columns={"question": "sample"}).assign(question="busy")
            imported("record", busy.drop(columns=["outcome", "resolved_at"]))
            new, old = map(record_call_ms, ("new", "busy"))
            print(
                f"record_call: {old:.0f} ms on a question with 20,000 calls, and {new:.0f} ms on a new one."
            )


if __name__ == "__main__":
    main()
