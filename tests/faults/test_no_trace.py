"""After an erasure, every file of a workspace that has been refreshed, exported and traced is read."""

import io
import json
import os
import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
from simulated import as_csv, yes_no_log

from kobo.importers.inbox import import_inbox
from kobo.settings.workspace import written_settings
from kobo.tracking.traces import mirror_traces

NAME, OTHER = "Zelda Quillfeather", "Otto Marmalade"


def contents(path):
    """The bytes, and whatever a compressed or paged format makes of them."""
    yield (data := path.read_bytes())
    yield str(path).encode()
    if path.suffix == ".parquet":
        yield pd.read_parquet(path).to_csv().encode()
    elif path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as database:
            for (table,) in database.sql("select table_name from duckdb_tables()").fetchall():
                yield database.table(table).df().to_csv().encode()
    elif data.startswith(b"SQLite"):
        with closing(sqlite3.connect(path)) as database:
            for (table,) in database.execute(
                "select name from sqlite_master where type = 'table'"
            ).fetchall():
                yield repr(database.execute(f'select * from "{table}"').fetchall()).encode()
    elif data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        yield from map(archive.read, archive.namelist())


def holding(folder, name):
    word = name.split()[1].lower().encode()
    files = [path for path in folder.root.rglob("*") if path.is_file()]
    return {path for path in files if path.exists() and any(word in each.lower() for each in contents(path))}


def test_no_trace_of_a_forgotten_person_is_left_beyond_what_the_command_lists(office, tmp_path):
    folder, log = office.folder, yes_no_log({NAME: 0.9, OTHER: 0.6, "bot": 0.7}, 60)
    log.to_excel(folder.inbox / "calls.xlsx", index=False)
    (folder.inbox / "lunch.md").write_text(f"{NAME} chose the database over lunch.")
    for path in folder.inbox.iterdir():
        os.utime(path, (1e9, 1e9))
    assert all(each.result for each in import_inbox(folder, office.ledger, written_settings(folder)))
    (tmp_path / "more.csv").write_text(
        as_csv(
            log.assign(
                made_at=log["made_at"].astype(str).where(log["question"] != log["question"].iloc[0], "never")
            )
        )
    )
    office.run("import", "calls", tmp_path / "more.csv", "--skip-bad-rows")
    for number in range(12):
        texts = {
            "prompt": f"Letter {number} to {NAME if number % 2 else OTHER}",
            "draft": "Hi",
            "final_text": "Dear",
        }
        office.workspace.record_review(
            None, "pm", "major_revision", task=f"t{number}", reviewer=NAME, **texts
        )
    office.workspace.council("Which database?", ["A", "B"], members=["pm", "builder", "critic"])
    assert mirror_traces(folder, office.ledger)
    office.run("refresh", "weekly")
    office.run("export")
    places = {path.relative_to(folder.root).parts[0] for path in holding(folder, NAME)}
    assert places >= {
        "ledger.sqlite",
        "warehouse.duckdb",
        "snapshot",
        "index",
        "inbox",
        "rejects",
        "exports",
        "dagster",
    }
    before = json.loads(office.run("credibility", OTHER, "--as-of", "2026-01-01", "--format", "json").stdout)

    said = office.run("forget", "--person", NAME, "--yes").stderr

    listed = set(map(Path, re.findall(r"The name still occurs in (.*)", said)))
    assert holding(folder, NAME) <= listed
    assert {path.relative_to(folder.root).parts[0] for path in listed} <= {"dagster", "mlflow"}
    assert (
        json.loads(office.run("credibility", OTHER, "--as-of", "2026-01-01", "--format", "json").stdout)
        == before
    )
    assert holding(folder, OTHER) >= {folder.ledger_file, folder.root / "rejects" / "more.csv"}
    office.run("verify")
