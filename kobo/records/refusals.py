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


class FieldRefusal(Refusal):
    """Refuses one field of a record that came from no file, and so has no line to name."""

    def __init__(self, field: str, value: object, reason: str) -> None:
        super().__init__(f"{field} {reason}." if value is None else f"{field}: {quoted(value)} {reason}.")
        self.field, self.value, self.reason = field, value, reason

    def __reduce__(self) -> tuple[Any, ...]:
        # A caller's process pool sends the error back by pickling it.
        return type(self), (self.field, self.value, self.reason)
