"""Time `kobo --help` and the demo's refresh, each in a fresh process and an empty home."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from kobo.base.folder import DEMO, find_folder
from kobo.demo.building import build_demo
from kobo.ledger.store import open_ledger


def seconds(*arguments: str, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([Path(sys.executable).with_name("kobo"), *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["KOBO_HOME"] = home
        folder = find_folder(DEMO).create()
        build_demo(folder, open_ledger(folder))
        rows = [
            ("kobo --help (median of 11)", seconds("--help", repeats=11)),
            ("the demo's first refresh, of every table", seconds("refresh", "weekly", "-w", DEMO)),
            ("its daily refresh after that", seconds("refresh", "--force", "-w", DEMO)),
        ]
    print(tabulate(rows, headers=["command", "seconds"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
