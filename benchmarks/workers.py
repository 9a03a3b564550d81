"""Forty councils on one worker and on two, with a kill, and under a budget. The model is a stand-in.

It needs the servers of `make servers`: run it as `make benchmark-workers`.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
sys.path.insert(0, str(Path(__file__).parents[1] / "deploy"))

from crew import Crew
from servers import throwaway_servers

from kobo.ledger.verify import verify
from kobo.llm.budget import month_spending_usd

QUESTIONS = sorted(f"Ship feature {number}?" for number in range(40))
MODEL_SECONDS = 1
BUDGET_USD = 1.0


@contextmanager
def crew_at_work(workers: int, *settings: str) -> Iterator[tuple[Crew, list]]:
    with throwaway_servers() as servers, tempfile.TemporaryDirectory() as home:
        os.environ.update(servers.environment, KOBO_HOME=home, ANTHROPIC_API_KEY="stand-in")
        with Crew(Path(home), servers, *settings) as crew:
            crew.server.seconds = MODEL_SECONDS
            crew.start_daemon()
            started = crew.start_workers(*["agents"] * workers)
            crew.ask(*QUESTIONS)
            yield crew, started


def wait_for_councils(crew: Crew, count: int) -> None:
    crew.wait_for(lambda: len(crew.stored("decision")) >= count, 900)


def timed(workers: int) -> float:
    """From the import of the questions to the last decision."""
    with crew_at_work(workers) as (crew, _):
        started = time.perf_counter()
        wait_for_councils(crew, len(QUESTIONS))
        seconds = time.perf_counter() - started
        print(f"{workers} worker(s): {seconds:.0f} s, {len(crew.server.requests)} model calls", flush=True)
        return seconds


def with_a_kill() -> None:
    with crew_at_work(2) as (crew, workers):
        wait_for_councils(crew, 10)
        time.sleep(2 * MODEL_SECONDS)
        crew.kill(workers[0])
        crew.start_workers("agents")
        wait_for_councils(crew, len(QUESTIONS))
        decided, failed = crew.rows("decision"), sum(run.is_failure for run in crew.instance.get_runs())
        print(
            f"kill -9 of a worker: {failed} run cut off, {len(set(QUESTIONS) - set(decided))} councils lost, "
            f"{len(decided) - len(set(decided))} doubled, chain intact: {verify(crew.ledger).is_intact}",
            flush=True,
        )


def under_a_budget() -> None:
    with crew_at_work(2, f"models.month_budget_usd = {BUDGET_USD}") as (crew, _):
        peak = 0.0

        def has_refused_enough() -> bool:
            nonlocal peak
            peak = max(peak, month_spending_usd(crew.ledger))
            return sum(run.is_failure for run in crew.instance.get_runs()) >= 10

        crew.wait_for(has_refused_enough)
        paid = sum(call["cost_usd"] for call in crew.stored("model_call"))
        print(
            f"a budget of ${BUDGET_USD:.2f}: {len(crew.stored('decision'))} councils held, "
            f"${paid:.2f} spent, "
            f"at most ${peak:.2f} seen spent or reserved"
        )


def main() -> None:
    print(f"Two workers are {timed(1) / timed(2):.2f} times as fast as one.", flush=True)
    with_a_kill()
    under_a_budget()


if __name__ == "__main__":
    main()
