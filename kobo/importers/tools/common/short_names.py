"""Short, stable names for content that a tool logs with no id of its own."""

import hashlib
import json
import re

LONGEST_NAME = 60
# Objects that JSON cannot hold, such as images, are logged with an address that differs in every run.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")


def fingerprint(value: object, length: int = 10) -> str:
    """Return a short hash of a JSON value that is the same in every run."""
    text = _ADDRESS.sub(">", json.dumps(value, sort_keys=True))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_NAME else f"{line[:LONGEST_NAME].rstrip()}..."


def short_name(text: str) -> str:
    """Return a text that is one short line as it is. Shorten any other, and add a hash to keep it unique."""
    return text if shortened(text) == text else f"{shortened(text)} {fingerprint(text)}"
