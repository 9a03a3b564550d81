"""Leases, so that one process at a time works on a council or a task, on any machine."""

import hashlib
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

import psutil
from sqlalchemy import Connection, delete, insert, select, update

from kobo.base.errors import KoboError
from kobo.ledger.store import Ledger
from kobo.ledger.tables import leases

# A lease expires this long after its last renewal. That is the only way to tell that a holder on another
# machine has died.
_LEASE_SECONDS = 60


class LeaseHeld(KoboError):
    """Another process holds the lease."""


def hashed_name(name: str) -> str:
    """Hash a name, for storing where erasure cannot reach, such as the tables outside the audit chain."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]


@contextmanager
def lease(ledger: Ledger, name: str, *, is_left_to_expire: bool = False) -> Iterator[None]:
    """Hold the lease on `name` inside the block, renewing it in the background. Raise Busy if it is taken.

    With `is_left_to_expire` it is not released at the end of the block, and lasts until it times out.
    """
    process, key = psutil.Process(), hashed_name(name)
    holder = f"{socket.gethostname()} {process.pid} {uuid4().hex}"
    with ledger.change() as connection:
        if _is_held(connection, key):
            raise LeaseHeld(f"Another process is working on {name}.")
        connection.execute(delete(leases).where((leases.c.name == key) | (leases.c.expires_at < time.time())))
        connection.execute(
            insert(leases).values(name=key, holder=holder, expires_at=time.time() + _LEASE_SECONDS)
        )
    is_finished = threading.Event()

    def renew() -> None:
        while not is_finished.wait(_LEASE_SECONDS / 4):
            with suppress(KoboError), ledger.change() as connection:
                connection.execute(
                    update(leases)
                    .where(leases.c.holder == holder)
                    .values(expires_at=time.time() + _LEASE_SECONDS)
                )

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        is_finished.set()
        if not is_left_to_expire:
            with suppress(KoboError), ledger.change() as connection:
                connection.execute(delete(leases).where(leases.c.holder == holder))


def is_leased(ledger: Ledger, name: str) -> bool:
    with ledger.read() as reader:
        return _is_held(reader.connection, hashed_name(name))


def _is_held(connection: Connection, key: str) -> bool:
    """Whether the lease is unexpired and, if its holder is on this machine, that process is still alive."""
    row = connection.execute(select(leases).where(leases.c.name == key)).first()
    if row is None or row.expires_at < time.time():
        return False
    host, pid, _ = row.holder.rsplit(" ", 2)
    try:
        return host != socket.gethostname() or psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
