"""Reading one workspace's kobo.toml. `serving.settings_in_force` adds what tuning has promoted."""

from contextlib import suppress
from pathlib import Path

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.settings import Settings, TeamSettings, load_settings


def written_settings(folder: Folder) -> Settings:
    """Return the defaults, overridden by the workspace's kobo.toml."""
    return load_settings(folder.settings_file)


def team_settings(folder: Folder) -> TeamSettings:
    """Return the `[team]` section, which says where the ledger is.

    A mistake in kobo.toml is ignored if the workspace's other files show where the ledger is.
    """
    try:
        team = load_settings(folder.settings_file, only="team").team
        if not team.database_url and folder.team_marker.exists():
            # The ledger is in PostgreSQL, so `[team]` may be misspelled. Reading the whole file raises if it
            # is.
            written_settings(folder)
        return team
    except KoboError:
        if folder.ledger_file.exists() or (folder.has_been_used() and not folder.team_marker.exists()):
            return TeamSettings()
        if url := last_database_url(folder):
            return TeamSettings(database_url=url)
        raise


def last_database_url(folder: Folder) -> str | None:
    """The PostgreSQL URL at which the ledger was last opened, or None outside team mode."""
    with suppress(OSError, ValueError):
        url, is_complete, _ = folder.team_marker.read_text(encoding="utf-8").partition("\n")
        return TeamSettings(database_url=url).database_url if is_complete else None
    return None


def dagster_home(folder: Folder) -> Path:
    """Return the Dagster instance's folder. Team mode has its own, since it stores runs in PostgreSQL."""
    return folder.root / ("dagster-team" if team_settings(folder).database_url else "dagster")
