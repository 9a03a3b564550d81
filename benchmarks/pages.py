"""The review app's pages, with 100,000 simulated calls beside the demo's queue."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from simulated_log import simulated_calls

from kobo import Workspace
from kobo.base.folder import find_folder
from kobo.cli.pipeline import run_refresh
from kobo.demo.building import build_demo
from kobo.demo.working_day import simulate_working_day
from kobo.importers.importing import import_file
from kobo.ledger.store import open_ledger
from kobo.oversight.queue import waiting_items
from kobo.web.app import build_app
from kobo.web.guard import Guard
from kobo.web.site import link


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ["KOBO_HOME"] = home
        folder = find_folder("demo").create()
        ledger, workspace = open_ledger(folder), Workspace(folder)
        build_demo(folder, ledger)
        simulate_working_day(workspace.session())
        simulated_calls(100_000).to_csv(path := Path(home) / "calls.csv", index=False)
        import_file(ledger, "calls", path)
        run_refresh(folder)
        with ledger.read() as reader:
            items = waiting_items(reader)
        pages = {
            path: [path] for path in ("/", "/work", "/agents", "/signals", "/spending", "/audit", "/new")
        }
        pages |= {
            f"/{kind}": [link(f"/{kind}", id=each.id) for each in items if each.kind == kind]
            for kind in ("task", "council")
        }
        # Each is a first visit.
        pages["/agent"] = [link("/agent", id=f"agent{number}") for number in range(60)]
        client = TestClient(build_app(workspace, Guard()), "http://127.0.0.1")
        for name, addresses in pages.items():
            seconds = []
            for number in range(60):
                started = time.perf_counter()
                client.get(addresses[number % len(addresses)]).raise_for_status()
                seconds.append(time.perf_counter() - started)
            print(
                f"{name:10} p95 {1000 * np.quantile(seconds, 0.95):4.0f} ms, slowest "
                f"{1000 * max(seconds):4.0f} ms"
            )


if __name__ == "__main__":
    main()
