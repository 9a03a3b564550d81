"""Reading one workspace's kobo.toml. `serving.settings_in_force` adds what tuning has promoted."""

from contextlib import suppress
from pathlib import Path

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.settings import Settings, TeamSettings, load_settings


def written_settings(folder: Folder) -> Settings:
    """The defaults, with whatever the workspace's kobo.toml changes."""
    return load_settings(folder.settings_file)


def team_settings(folder: Folder) -> TeamSettings:
    """The `[team]` section. A mistake in kobo.toml is ignored if the ledger's place is known anyway."""
    try:
        team = load_settings(folder.settings_file, only="team").team
        if not team.database_url and folder.team_marker.exists():
            # The mistake may be in the section's name.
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
        url, is_whole, _ = folder.team_marker.read_text(encoding="utf-8").partition("\n")
        return TeamSettings(database_url=url).database_url if is_whole else None
    return None


def dagster_home(folder: Folder) -> Path:
    """Team mode has a Dagster instance of its own, since it stores its runs in PostgreSQL."""
    return folder.root / ("dagster-team" if team_settings(folder).database_url else "dagster")
