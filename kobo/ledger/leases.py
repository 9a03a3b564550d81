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

# A holder on another machine counts as gone once it has been silent for this long.
_SECONDS = 60


class Busy(KoboError):
    """Another process holds the lease."""


def opaque(name: str) -> str:
    """Tables outside the chain are never erased, so they hold no user's words."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]


@contextmanager
def lease(ledger: Ledger, name: str, *, is_left_to_expire: bool = False) -> Iterator[None]:
    process, key = psutil.Process(), opaque(name)
    holder = f"{socket.gethostname()} {process.pid} {uuid4().hex}"
    with ledger.change() as connection:
        if _is_held(connection, key):
            raise Busy(f"Another process is working on {name}.")
        connection.execute(delete(leases).where((leases.c.name == key) | (leases.c.expires_at < time.time())))
        connection.execute(insert(leases).values(name=key, holder=holder, expires_at=time.time() + _SECONDS))
    is_over = threading.Event()

    def renew() -> None:
        while not is_over.wait(_SECONDS / 4):
            with suppress(KoboError), ledger.change() as connection:
                connection.execute(
                    update(leases).where(leases.c.holder == holder).values(expires_at=time.time() + _SECONDS)
                )

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()
        if not is_left_to_expire:
            with suppress(KoboError), ledger.change() as connection:
                connection.execute(delete(leases).where(leases.c.holder == holder))


def is_leased(ledger: Ledger, name: str) -> bool:
    with ledger.read() as reader:
        return _is_held(reader.connection, opaque(name))


def _is_held(connection: Connection, key: str) -> bool:
    row = connection.execute(select(leases).where(leases.c.name == key)).first()
    if row is None or row.expires_at < time.time():
        return False
    host, pid, _ = row.holder.rsplit(" ", 2)
    try:
        return host != socket.gethostname() or psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
