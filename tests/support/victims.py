"""Running KOBO's commands in processes that can be killed at a chosen moment.

They are forked from one that has loaded the libraries, so that the moments fall in the work itself.
"""

import multiprocessing
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["kobo.cli.records.import_flags", "kobo.workspace", "kobo.agents.council.convening", "anthropic"]
)


class Victim:
    """Runs commands in order. `acknowledged` is how many of them had returned when it ended."""

    def __init__(self, commands, scratch):
        self._acks, self._log = Path(scratch) / "acks", Path(scratch) / "output"
        self._acks.write_text("")
        arguments = ([list(map(str, each)) for each in commands], dict(os.environ), self._acks, self._log)
        self._process = _FORKS.Process(target=_work, args=arguments)
        self._process.start()
        self._started = time.monotonic()

    @property
    def acknowledged(self):
        return len(self._acks.read_text())

    def finish(self):
        """Returns the seconds that it took."""
        self._process.join(600)
        assert self._process.exitcode == 0, self._log.read_text()
        return time.monotonic() - self._started

    def kill_after(self, seconds, *, with_children):
        """False if it had finished by then."""
        self._process.join(seconds)
        with suppress(ProcessLookupError):
            (os.killpg if with_children else os.kill)(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        assert self._process.exitcode in (0, -signal.SIGKILL), self._log.read_text()
        return self._process.exitcode != 0


def _work(commands, environment, acks, log):
    from kobo.cli import main

    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    with log.open("w") as output, acks.open("ab", buffering=0) as acknowledging:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
        for command in commands:
            assert not main(command, standalone_mode=False)
            acknowledging.write(b".")
