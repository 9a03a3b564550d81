"""Starting a server, and ending it together with every process that it started."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from kobo.base.errors import KoboError

_GRACE_SECONDS = 8
_PORTS_TRIED = 200
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def reserved_port(host: str, usual: int) -> Iterator[int]:
    """Reserve the usual port or the next free one, so that an address tends to stay the same."""
    for port in range(usual, usual + _PORTS_TRIED):
        # A server takes many seconds to bind. Holding the UDP port of the same number keeps another
        # `kobo up` from choosing it meanwhile, and is not in the server's way.
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                claim.bind((host, port))
                socket.create_server((host, port)).close()
            except OSError:
                continue
            yield port
            return
    raise KoboError(f"No port from {usual} to {usual + _PORTS_TRIED - 1} is free.")


def start(command: Sequence[str], environment: Mapping[str, str], directory: Path, log: Path) -> psutil.Popen:
    """Start a process in its own POSIX session, by which even its orphaned descendants can be found."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        return psutil.Popen(
            command,
            env=environment,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def end(leaders: Sequence[psutil.Process]) -> None:
    """Ask every process in these servers' sessions to end, and kill those that do not."""
    members = _session_members(leaders)
    _send(signal.SIGTERM, members)
    deadline = time.monotonic() + _GRACE_SECONDS
    while members := {process for process in members | _session_members(leaders) if _is_alive(process)}:
        if time.monotonic() > deadline:
            _send(signal.SIGKILL, members)
        time.sleep(0.1)
    psutil.wait_procs(leaders, timeout=1)


@contextmanager
def ending_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C, SIGTERM and SIGHUP instead of dying of them, so that no clean-up is cut short."""
    received: list[int] = []
    # Under nohup, a closed terminal is meant to change nothing.
    is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = [number for number in _ENDING_SIGNALS if not (is_nohup and number == signal.SIGHUP)]
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _session_members(leaders: Iterable[psutil.Process]) -> set[psutil.Process]:
    sessions = {leader.pid for leader in leaders}
    found = set()
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) in sessions:
                found |= {process, *process.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _send(number: int, processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
