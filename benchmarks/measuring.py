"""Running a `kobo` command in a fresh process, and watching its time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
import psutil

from kobo.base.folder import Folder
from kobo_assets.runtime.instance import open_instance

KOBO = Path(sys.executable).with_name("kobo")
_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(frozen=True)
class Measured:
    started_at: float
    ended_at: float
    # Moments, each with the resident gigabytes of the process and its children together.
    samples: list[tuple[float, float]]

    @property
    def seconds(self) -> float:
        return self.ended_at - self.started_at

    @property
    def gigabytes(self) -> float:
        margin = _SECONDS_BETWEEN_LOOKS
        inside = [
            size for at, size in self.samples if self.started_at - margin <= at <= self.ended_at + margin
        ]
        return max(inside, default=float("nan"))


def measure(*arguments: object, program: Path = KOBO) -> Measured:
    command, samples = [str(program), *map(str, arguments)], []
    # As for an installed package, whose sources are compiled once.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryFile("w+") as output:
        started_at = time.time()
        process = psutil.Popen(command, env=environment, stdout=output, stderr=output)
        while True:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                samples.append((time.time(), sum(each.memory_info().rss for each in family) / 1e9))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(_SECONDS_BETWEEN_LOOKS)
                break
        ended_at = time.time()
        output.seek(0)
        if status:
            raise subprocess.SubprocessError(f"{command} failed:\n{output.read()}")
    return Measured(started_at, ended_at, samples)


def stages_of(refresh: Measured, folder: Folder) -> dict[str, Measured]:
    """The steps of the workspace's latest run, by the times that Dagster kept."""
    with open_instance(folder) as instance:
        (run,) = instance.get_runs(dg.RunsFilter(), limit=1)
        steps = sorted(instance.get_run_step_stats(run.run_id), key=lambda step: step.start_time)
    spans = {"(starting)": (refresh.started_at, steps[0].start_time)}
    spans |= {step.step_key: (step.start_time, step.end_time) for step in steps}
    return {name: Measured(*span, refresh.samples) for name, span in spans.items()}
