"""A settings file's text, changed without losing the user's comments."""

from pathlib import Path

import tomlkit


def text_without_team(path: Path) -> str:
    settings = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    settings.pop("team", None)
    return settings.as_string()
