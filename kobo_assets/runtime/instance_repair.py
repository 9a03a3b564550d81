"""Moving aside the damaged files of a local Dagster instance, so that it can start.

No result depends on these files.
"""

import logging

import yaml

from kobo.base.folder import Folder
from kobo.base.sqlite_files import is_unreadable, size_of, with_side_files
from kobo.settings.workspace import dagster_home

log = logging.getLogger("kobo")

# A folder's databases refer to each other, so they are moved together.
_DATABASES = {"history": ("runs.db", "runs/index.db"), "schedules": ("schedules.db",)}
# Each run has a database of its events. Only those of recent runs are ever written again.
_RUNS_CHECKED = 20


def set_aside_settings(folder: Folder, usual: str) -> None:
    """Move dagster.yaml aside if it is the `usual` text cut short, or is not a YAML mapping.

    A file that a user has edited is kept.
    """
    path = dagster_home(folder) / "dagster.yaml"
    if not path.exists() or (content := path.read_bytes()) == usual.encode():
        return
    try:
        is_damaged = usual.encode().startswith(content) or not isinstance(yaml.safe_load(content) or {}, dict)
    except yaml.YAMLError:
        is_damaged = True
    if is_damaged:
        folder.move_aside(aside := folder.new_aside(), path)
        log.warning(f"{path} could not be read, so it is written again. The old one is in {aside}.")


def set_aside_history(folder: Folder) -> None:
    """Move aside any database of runs, events or schedules that SQLite cannot read."""
    home, aside = dagster_home(folder), folder.new_aside()
    for part, databases in _DATABASES.items():
        if any(is_unreadable(home / part / name) for name in databases):
            folder.move_aside(aside, home / part)
    runs = sorted(home.glob("history/runs/*-*.db"), key=lambda path: path.stat().st_mtime)
    for events in runs[-_RUNS_CHECKED:]:
        # An empty one may be that of a run which is starting, and Dagster fills it.
        if size_of(events) and is_unreadable(events):
            folder.move_aside(aside, *with_side_files(events))
    if aside.exists():
        log.warning(f"Some of Dagster's run history could not be read, and was set aside in {aside}.")
