"""Warning when a file that cannot be rebuilt, such as a persona or a mapping, is deleted or truncated."""

import json
from contextlib import suppress
from pathlib import Path

from kobo.base.folder import Folder


def lost_files_notice(folder: Folder) -> str | None:
    """Return a warning that names the files which are gone or shorter since the last refresh, or None."""
    try:
        before = dict(json.loads(_sizes_file(folder).read_bytes()))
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
    """Save the files' current sizes, for `lost_files_notice` to compare with later."""
    with suppress(OSError):
        _sizes_file(folder).write_text(json.dumps(_sizes(folder)), encoding="utf-8")


def _sizes(folder: Folder) -> dict[str, int]:
    return {
        path.relative_to(folder.root).as_posix(): path.stat().st_size for path in folder.irreplaceable_files()
    }


def _sizes_file(folder: Folder) -> Path:
    return folder.cache / "own-files.json"
