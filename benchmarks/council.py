"""A five-member council's time against its longest chain of calls, with a stand-in model that takes 1 s."""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from office import Office

MEMBERS = ["pm", "builder", "finance", "critic", "research"]
CLAIM = {"text": "B was the faster one.", "evidence": "E1", "quote": "database B was faster"}
# Draft, judge, verify, compare; review, judge; synthesis.
CHAIN = 7


def timed(label):
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(KOBO_HOME=home, ANTHROPIC_API_KEY="stand-in")
        office = Office(Path(home))
        office.configure("gates.samples = 2")
        office.know(bench="In our test, database B was faster.")
        office.server.seconds, office.server.script = (
            1,
            lambda _: {"claims": [CLAIM], "checks": ["Which was faster?"]},
        )
        started = time.perf_counter()
        minutes = office.workspace.council("Which database?", ["A", "B"], members=MEMBERS)
        seconds = time.perf_counter() - started
        print(
            f"{label}: {minutes.model_calls} calls in {seconds:.2f} s, {seconds / CHAIN:.2f} times "
            f"its chain of {CHAIN}"
        )


def main():
    timed("first in a process, which loads the libraries")
    timed("after that")


if __name__ == "__main__":
    main()
