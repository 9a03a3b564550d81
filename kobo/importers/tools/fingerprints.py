"""Short, stable names for content that a tool logs with no id of its own."""

import hashlib
import json
import re

# Objects that JSON cannot hold, such as images, are logged with an address that differs in every run.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")


def fingerprint(value: object, length: int = 8) -> str:
    text = _ADDRESS.sub(">", json.dumps(value, sort_keys=True))
    return hashlib.sha256(text.encode()).hexdigest()[:length]
