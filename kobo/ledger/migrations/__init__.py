"""The Alembic migrations that upgrade a ledger's tables. Each revision is a module in `versions`."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from kobo.base.errors import KoboError

# Oldest first. Listed here so that opening a current ledger need not import Alembic.
REVISIONS = ("0001", "0002")


def stored_revision(connection: Connection) -> str | None:
    """Return the ledger's revision, or None for a new one. Raise KoboError if a newer KOBO wrote it."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision = connection.scalar(text("select version_num from alembic_version"))
    if revision is not None and revision not in REVISIONS:
        raise KoboError(
            f"This ledger has format {revision}, and this KOBO knows formats up to {REVISIONS[-1]}. "
            "It was left untouched. Upgrade KOBO to open it."
        )
    return revision


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
