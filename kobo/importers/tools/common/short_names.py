"""Short, stable names for content that a tool logs with no id of its own."""

import hashlib
import json
import re

LONGEST_NAME = 60
# Objects that JSON cannot hold, such as images, are logged with an address that differs in every run.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")


def fingerprint(value: object, length: int = 10) -> str:
    text = _ADDRESS.sub(">", json.dumps(value, sort_keys=True))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_NAME else f"{line[:LONGEST_NAME].rstrip()}..."


def short_name(text: str) -> str:
    """The text if it is one short line, or else its start and a fingerprint that keeps it apart."""
    return text if shortened(text) == text else f"{shortened(text)} {fingerprint(text)}"
