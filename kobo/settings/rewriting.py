"""A settings file's text, changed without losing the user's comments."""

import re
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

_TEAM_LINE = re.compile(r"^.*\b(database_url|broker_url)\b.*\n?", re.MULTILINE)


def text_without_team(path: Path) -> str:
    """A file that is not valid TOML keeps its mistake, and loses the lines that name a server."""
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    try:
        settings = tomlkit.parse(text)
    except TOMLKitError:
        return _TEAM_LINE.sub("", text)
    settings.pop("team", None)
    return settings.as_string()
