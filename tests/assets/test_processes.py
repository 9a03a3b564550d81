import os
import signal
import socket

import psutil
import pytest

from kobo_assets.runtime import child_processes


def test_ending_a_server_ends_an_orphan_that_ignores_sigterm(tmp_path, monkeypatch):
    monkeypatch.setattr(child_processes, "_GRACE_SECONDS", 0.2)
    log = tmp_path / "log"
    server = child_processes.start(
        ["sh", "-c", "trap '' TERM; sleep 60 & echo $!"], os.environ, tmp_path, log
    )
    server.wait()
    orphan = psutil.Process(int(log.read_text()))
    child_processes.end([server])
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_each_way_of_stopping_is_caught(number):
    before = signal.signal(number, signal.default_int_handler)
    with child_processes.ending_signals() as received:
        signal.raise_signal(number)
    assert received == [number]
    assert signal.signal(number, before) is signal.default_int_handler


def test_a_port_is_not_chosen_twice_before_its_server_is_up():
    with (
        child_processes.reserved_port("127.0.0.1", 23000) as one,
        child_processes.reserved_port("127.0.0.1", one) as other,
    ):
        assert other > one
        socket.create_server(("127.0.0.1", one)).close()
