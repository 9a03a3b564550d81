"""The app's pages on large simulated logs, beside the demo's queue: `python benchmarks/pages.py [FOLDER]`.

Each page is asked for at 60 addresses, as unlike as it has, and the first visit after the server's start is
among them. A FOLDER keeps the workspaces for another run.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from simulated_log import DOMAINS, simulated_calls
from tabulate import tabulate

from kobo import Workspace
from kobo.base.folder import find_folder
from kobo.demo.building import build_demo
from kobo.demo.working_day import simulate_working_day
from kobo.importers.importing import import_file
from kobo.ledger.store import open_ledger
from kobo.oversight.queue import waiting_items
from kobo.web.app import build_app
from kobo.web.guard import Guard
from kobo.web.templating import link

VISITS = 60
CASES = {"100 agents": 100, "5,000 agents": 5_000}


def log_of(agents: int) -> pd.DataFrame:
    """100,000 calls with their costs, on questions of which the last 300 are open."""
    log = simulated_calls(100_000)
    if agents > log["agent"].nunique():
        rng = np.random.default_rng(0)
        numbers = np.concatenate([rng.permutation(agents) for _ in range(len(log) // agents + 1)])
        log = log.assign(agent=[f"agent{each}" for each in numbers[: len(log)]])
    log.loc[log.index[-1800:], ["outcome", "resolved_at"]] = None
    log = log.drop_duplicates(["question", "agent"])
    return log.assign(cost_usd=(pd.factorize(log["agent"])[0] % 50 + 1) / 1000)


def workspace_with(log: pd.DataFrame, home: Path) -> Workspace:
    os.environ["KOBO_HOME"] = str(home)
    is_new, folder = not home.exists(), find_folder("demo").create()
    workspace = Workspace(folder)
    if is_new:
        build_demo(folder, ledger := open_ledger(folder))
        simulate_working_day(workspace.session())
        log.to_csv(path := home / "calls.csv", index=False)
        import_file(ledger, "calls", path)
    workspace.refresh(progress=False)
    return Workspace(folder)


def addresses(workspace: Workspace, log: pd.DataFrame) -> dict[str, list[str]]:
    with workspace.session().ledger.read() as reader:
        items = waiting_items(reader)
    sample = list(log.dropna().sample(VISITS, random_state=0).itertuples())
    pairs = log.dropna().groupby("question")["agent"].agg(list).sample(VISITS, random_state=0)
    cuts = [f"domain={each}" for each in DOMAINS]
    fixed = ("/queue", "/work", "/signals", "/spending", "/audit", "/add", "/new", "/api")
    return {
        "/": ["/"],
        "/agents": [link("/agents", page=n % 4 + 1, order=("", "cost", "calls")[n % 3]) for n in range(12)],
        "/agents, in a context": [link("/agents", where=cuts[n % 5], page=n // 5 + 1) for n in range(20)],
        "/agent": [link("/agent", id=each.agent) for each in sample],
        "/compare": [link("/compare", a=agents[0], b=agents[1]) for agents in pairs],
        "/calls": ["/calls", *(link("/calls", agent=each.agent, where=cuts[0]) for each in sample)],
        "/questions": [
            link("/questions", page=n, show=("", "open", "disputed")[n % 3]) for n in range(VISITS)
        ],
        "/questions, searched": [link("/questions", search=each.question[:6]) for each in sample],
        "/question, settled": [link("/question", id=each.question) for each in sample],
        "/question, open": [link("/question", id=each) for each in log["question"].unique()[-VISITS:]],
        **{
            f"/{kind}": [link(f"/{kind}", id=each.id) for each in items if each.kind == kind]
            for kind in ("task", "council")
        },
        **{path: [path] for path in fixed},
    }


def milliseconds(client: TestClient, address: str) -> float:
    started = time.perf_counter()
    client.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main(folder: Path) -> None:
    for case, agents in CASES.items():
        workspace = workspace_with(log := log_of(agents), folder / str(agents))
        client, rows = TestClient(build_app(workspace, Guard()), "http://127.0.0.1"), []
        pages = addresses(workspace, log)
        for name, own in pages.items():
            times = [milliseconds(client, own[visit % len(own)]) for visit in range(VISITS)]
            rows.append([name, np.quantile(times, 0.95), max(times)])
        # A new record makes each page arrange the results again.
        workspace.record_call(f"new {time.time()}", "agent1", answer="yes", correct=1)
        for row, own in zip(rows, pages.values(), strict=True):
            row.append(milliseconds(client, own[0]))
        headers = [f"{len(log):,} calls, {case}", "p95, ms", "slowest", "first after a new grade"]
        print(tabulate(rows, headers, floatfmt=",.0f"), end="\n\n", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
