"""KOBO: whom to trust in a team of AI agents, and who earned the result."""

from typing import TYPE_CHECKING, Any

from kobo.base.errors import KoboError

if TYPE_CHECKING:
    from kobo.workspace import Workspace

__all__ = ["KoboError", "Workspace"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `kobo --help` does not wait for pandas.
    if name == "Workspace":
        from kobo.workspace import Workspace

        return Workspace
    raise AttributeError(f"module 'kobo' has no attribute {name!r}")
