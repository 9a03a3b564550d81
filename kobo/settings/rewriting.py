"""Editing the text of kobo.toml without losing the user's comments."""

import re
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

_TEAM_LINE = re.compile(rb"^.*\b(database_url|broker_url)\b.*\n?", re.MULTILINE)


def without_team(path: Path) -> bytes:
    """Return the file's contents without the `[team]` section.

    If the file is not valid TOML, only the lines that name a server are removed, and every other byte is
    kept.
    """
    written = path.read_bytes() if path.exists() else b""
    try:
        settings = tomlkit.parse(written.decode("utf-8-sig"))
    except (TOMLKitError, UnicodeDecodeError):
        return _TEAM_LINE.sub(b"", written)
    settings.pop("team", None)
    return settings.as_string().encode()
