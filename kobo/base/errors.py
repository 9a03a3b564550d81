"""Errors that a user can put right. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class KoboError(ValueError):
    """Bad input or a missing prerequisite. The message names the cause and the remedy."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> KoboError:
    """Build the error for a name that is not in `known`. It suggests the closest and lists the choices."""
    names = sorted(known)
    if not names:
        return KoboError(f"There is no {what} {name!r}, and no other yet.")
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return KoboError(f"There is no {what} {name!r}.{nearest_name(name, names)} Choose from: {listed}.")


def nearest_name(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the closest name in `known`, or an empty string if none is close."""
    by_folded = {each.casefold(): each for each in sorted(known)}
    close = [each for each in by_folded if name and each.startswith(name.casefold())]
    close = sorted(close, key=len) or difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""
