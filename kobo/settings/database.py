"""Where a workspace in team mode keeps each of its parts in PostgreSQL."""

from importlib.util import find_spec

from kobo.base.errors import KoboError
from kobo.base.extras import how_to_install
from kobo.base.folder import Folder
from kobo.base.postgres import Schema, prefix_of
from kobo.settings.workspace import team_settings


def schema_of(folder: Folder, part: str, database_url: str | None = None) -> Schema | None:
    """Return the PostgreSQL schema of a workspace's `part`, such as "ledger", or None outside team mode."""
    if not (database_url := database_url or team_settings(folder).database_url):
        return None
    if find_spec("psycopg2") is None:
        raise KoboError(f"Team mode needs the extra `team`. {how_to_install('team')}")
    return Schema(database_url, f"{prefix_of(folder)}_{part}")
