"""Reading an MLflow tracking database with plain SQLite, since MLflow's own client would migrate it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from kobo.importers.files.limits import check_file_size
from kobo.importers.tools.common.json_files import file_start, parse_json
from kobo.importers.tools.mlflow.store import (
    EXACT_MATCH,
    SCORED_IN_RUN,
    Feedback,
    Run,
    Store,
    Trace,
    lists_a_table,
    parse_time,
    spans_in,
    tables_in,
)
from kobo.records.refusals import Refusal

# Where MLflow keeps a database's artifacts unless told otherwise: when it runs alone, and as a server.
ARTIFACT_FOLDERS = ("mlruns", "mlartifacts")
_OWN_TABLES = {"experiments", "runs", "params", "tags", "metrics", "alembic_version"}


def is_database(path: Path) -> bool:
    if not file_start(path).startswith("SQLite format 3"):
        return False
    try:
        with closing(_Database(path)) as database:
            return database.tables >= _OWN_TABLES
    except (sqlite3.Error, OSError):
        # It is damaged or locked. If it seems to be MLflow's, claim it so that reading it reports why.
        return "mlflow" in path.name


def read_database(path: Path) -> Store:
    check_file_size(path, path.stat().st_size)
    try:
        with closing(_Database(path)) as database:
            models = {row["model_id"]: row["name"] for row in database.rows("logged_models")}
            return Store(list(_runs(database)), list(_traces(database)), models)
    except sqlite3.Error as error:
        raise Refusal(f"Cannot read {path} as an MLflow database: {error}.") from None


class _Database:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        with path.open("rb") as file:
            has_write_ahead_log = file.read(19)[18:] == b"\x02"
        # Even a reader would leave files beside such a database, unless it is told that nobody writes.
        is_at_rest = has_write_ahead_log and not Path(f"{self.path}-wal").exists()
        uri = f"{self.path.as_uri()}?mode=ro&immutable={is_at_rest:d}"
        self._connection = sqlite3.connect(uri, uri=True)
        self._connection.row_factory = sqlite3.Row
        # One transaction, so that a store in use is seen at a single moment.
        self._connection.execute("BEGIN")
        names = self._connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.tables = {name for (name,) in names}

    def rows(self, table: str, condition: str = "true") -> Iterator[dict[str, Any]]:
        """Yield a table's rows, or nothing if this version of MLflow does not have the table."""
        if table in self.tables:
            yield from map(dict, self._connection.execute(f"SELECT * FROM {table} WHERE {condition}"))

    def pairs(self, table: str, owner: str) -> defaultdict[str, dict[str, str]]:
        pairs: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for row in self.rows(table):
            pairs[row[owner]][row["key"]] = row["value"] or ""
        return pairs

    def artifacts(self, uri: str, depth: int) -> Path:
        """Return the local folder of an artifact URI, whose last `depth` parts start with the experiment."""
        address = urlsplit(uri)
        written = Path(url2pathname(address.path))
        # A store that was copied or moved still holds its old addresses, so look beside it first.
        places = [self.path.parent.joinpath(name, *written.parts[-depth:]) for name in ARTIFACT_FOLDERS]
        if address.scheme in ("", "file") or len(address.scheme) == 1:
            places.append(self.path.parent / written)
        return next((place for place in places if place.is_dir()), places[0])

    def close(self) -> None:
        self._connection.close()


def _runs(database: _Database) -> Iterator[Run]:
    experiments = {row["experiment_id"]: row for row in database.rows("experiments")}
    params, tags = database.pairs("params", "run_uuid"), database.pairs("tags", "run_uuid")
    inputs = database.rows("inputs", "destination_type = 'MODEL_INPUT'")
    models = {row["source_id"]: row["destination_id"] for row in inputs}
    exact_matches = database.rows("latest_metrics", f"key GLOB '{EXACT_MATCH}'")
    matched = {row["run_uuid"] for row in exact_matches}
    for row in database.rows("runs"):
        run_id, experiment = row["run_uuid"], experiments[row["experiment_id"]]
        yield Run(
            id=run_id,
            name=row["name"] or tags[run_id].get("mlflow.runName", ""),
            experiment=experiment["name"],
            started_at=parse_time(row["start_time"]) if row["start_time"] else None,
            is_deleted="deleted" in (row["lifecycle_stage"], experiment["lifecycle_stage"]),
            params=params[run_id],
            tags=tags[run_id],
            model_id=models.get(run_id),
            has_exact_match=run_id in matched,
            has_logged_table=lists_a_table(tags[run_id]),
            tables=tables_in(database.artifacts(row["artifact_uri"] or "", depth=3)),
        )


def _traces(database: _Database) -> Iterator[Trace]:
    metadata = database.pairs("trace_request_metadata", "request_id")
    tags = database.pairs("trace_tags", "request_id")
    feedback, spans = defaultdict(list), defaultdict(list)
    for row in database.rows("assessments", "assessment_type = 'feedback' AND valid"):
        place = f"{database.path}, assessment {row['assessment_id']},"
        value, details = (parse_json(row[name] or "null", place) for name in ("value", "assessment_metadata"))
        run_id = (details or {}).get(SCORED_IN_RUN) or row["run_id"]
        feedback[row["trace_id"]].append(
            Feedback(row["name"], value, parse_time(row["created_timestamp"]), run_id)
        )
    for row in database.rows("spans", "content != ''"):
        spans[row["trace_id"]].append(parse_json(row["content"], f"{database.path}, span {row['span_id']},"))
    for row in database.rows("trace_info"):
        trace_id = row["request_id"]
        location = tags[trace_id].get("mlflow.artifactLocation", "")
        yield Trace(
            id=trace_id,
            started_at=parse_time(row["timestamp_ms"]),
            duration_ms=row["execution_time_ms"],
            is_error=row["status"] == "ERROR",
            metadata=metadata[trace_id],
            tags=tags[trace_id],
            feedback=feedback[trace_id],
            # Older versions keep spans among the artifacts.
            spans=spans[trace_id] or spans_in(database.artifacts(location, depth=4)),
        )
