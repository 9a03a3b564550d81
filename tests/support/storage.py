"""Where the tests' workspaces keep their ledgers: in SQLite, or with --postgres each in its own database."""

import hashlib
from contextlib import closing

from sqlalchemy import text

from kobo.base.folder import Folder
from kobo.ledger.store import open_ledger
from kobo.settings.database import schema_of

# Set for the session by --postgres.
servers = None


def new_database(servers, key):
    import psycopg2

    name = f"test_{hashlib.sha256(str(key).encode()).hexdigest()[:16]}"
    with closing(psycopg2.connect(servers.database_url())) as connection:
        connection.autocommit = True
        (cursor := connection.cursor()).execute("select 1 from pg_database where datname = %s", [name])
        if not cursor.fetchall():
            cursor.execute(f"create database {name}")
    return servers.database_url(name)


def configure(folder, settings=""):
    placed = f'team.database_url = "{new_database(servers, folder.root)}"\n' if servers else ""
    folder.create().settings_file.write_text(placed + settings)
    return folder


def new_ledger(root, *clock):
    return open_ledger(configure(Folder(root)), *clock)


def places_holding(folder, word):
    """The workspace's files, and its tables' files in PostgreSQL, that hold these letters."""
    contents = {path: path.read_bytes() for path in folder.root.rglob("*") if path.is_file()}
    if schema := schema_of(folder, "ledger"):
        # What initdb made has lower ids.
        files = """
            select relname, pg_read_binary_file(pg_relation_filepath(oid)) from pg_class
            where oid >= 16384 and relfilenode > 0
        """
        with schema.engine.connect() as connection:
            connection.execute(text("checkpoint"))
            contents |= {name: bytes(data) for name, data in connection.execute(text(files))}
    return [place for place, data in contents.items() if word.lower().encode() in data.lower()]
