"""Who is making the current writes, and why. A front end says so once, and every write inside notes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_CURRENT: ContextVar[dict[str, str]] = ContextVar("authorship")


@contextmanager
def written_by(author: str, reason: str = "") -> Iterator[None]:
    said = {"author": author, "reason": reason.strip()}
    token = _CURRENT.set({name: text for name, text in said.items() if text})
    try:
        yield
    finally:
        _CURRENT.reset(token)


def authorship() -> dict[str, str]:
    """The `author` and `reason` of a write made now, where they are known."""
    return _CURRENT.get({})
