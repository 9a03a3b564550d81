"""How a bad value or record is refused, whether it came from a file, from Python or from an agent."""

from typing import Any

from kobo.base.errors import KoboError

_SHOWN_CHARACTERS = 60


# Import options, by name, under which a refused file might be read.
Fix = dict[str, Any]


class Refusal(KoboError):
    """The input is at fault, as opposed to the ledger or the machine."""

    def __init__(self, message: str, *fixes: Fix) -> None:
        super().__init__(message)
        # Other options under which the file might be read, the likeliest first.
        self.fixes = fixes


class BadValue(ValueError):
    """Says what is wrong with a value, in words that follow it: "is not a number"."""


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")


def refusal_of(field: str, value: object, reason: str) -> Refusal:
    """The refusal of one record that came from no file, and so has no line to name."""
    return Refusal(f"{field} {reason}." if value is None else f"{field}: {quoted(value)} {reason}.")
