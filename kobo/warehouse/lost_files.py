"""Noticing that a file which the user wrote has gone or been cut short. Nothing can rebuild one."""

import json
from contextlib import suppress
from pathlib import Path

from kobo.base.folder import Folder


def lost_files_notice(folder: Folder) -> str | None:
    try:
        before = dict(json.loads(_list_file(folder).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    now = _sizes(folder)
    if not (lost := [name for name, size in before.items() if now.get(name, -1) < size]):
        return None
    return (
        f"Gone or shorter since the last refresh: {', '.join(lost)}. "
        "If that was not meant, copy them out of a backup, which is a zip file."
    )


def note_own_files(folder: Folder) -> None:
    with suppress(OSError):
        _list_file(folder).write_text(json.dumps(_sizes(folder)), encoding="utf-8")


def _sizes(folder: Folder) -> dict[str, int]:
    return {path.relative_to(folder.root).as_posix(): path.stat().st_size for path in folder.own_files()}


def _list_file(folder: Folder) -> Path:
    return folder.cache / "own-files.json"
