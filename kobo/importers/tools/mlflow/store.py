"""The runs and traces of an MLflow store, in one form for both a database and a folder."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kobo.importers.files.sheets import read_bytes
from kobo.importers.tools.common.json_files import parse_json
from kobo.importers.tools.common.values import utc_time

TABLE_NAME = "eval_results_table.json"
# The name of MLflow's own metric, after any `metric_prefix`, as a glob.
EXACT_MATCH = "*exact_match/v1"
RUN_ID = re.compile("[0-9a-f]{32}")
SCORED_IN_RUN = "mlflow.assessment.sourceRunId"


@dataclass(frozen=True, kw_only=True)
class Run:
    id: str = ""
    name: str = ""
    experiment: str | None = None
    started_at: datetime | None = None
    is_deleted: bool = False
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    # The logged model that the run evaluated.
    model_id: str | None = None
    has_exact_match: bool = False
    has_logged_table: bool = False
    # The run's evaluation tables that exist on this machine.
    tables: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Feedback:
    name: str
    value: Any
    given_at: datetime
    run_id: str | None


@dataclass(frozen=True, kw_only=True)
class Trace:
    id: str
    started_at: datetime
    duration_ms: float | None
    is_error: bool
    metadata: dict[str, str]
    tags: dict[str, str]
    # Assessments that a person has overridden are left out.
    feedback: list[Feedback]
    spans: list[Any]

    @property
    def run_id(self) -> str | None:
        """The run that made the trace, or else the first that scored it."""
        scored_in = (each.run_id for each in sorted(self.feedback, key=lambda each: each.given_at))
        return self.metadata.get("mlflow.sourceRun") or next(filter(None, scored_in), None)


@dataclass(frozen=True)
class Store:
    runs: list[Run]
    traces: list[Trace] = field(default_factory=list)
    model_names: dict[str, str] = field(default_factory=dict)


def parse_time(value: Any) -> datetime:
    """Parse a time that MLflow wrote as Unix milliseconds or in ISO 8601."""
    if isinstance(value, int | float):
        return datetime.fromtimestamp(value / 1000, UTC)
    return utc_time(str(value))


def lists_a_table(tags: dict[str, str]) -> bool:
    return TABLE_NAME in tags.get("mlflow.loggedArtifacts", "")


def tables_in(artifacts: Path) -> list[Path]:
    # The evaluator's `metric_prefix` goes before the name.
    return sorted(artifacts.glob(f"*{TABLE_NAME}"))


def spans_in(artifacts: Path) -> list[Any]:
    file = artifacts / "traces.json"
    return list(parse_json(read_bytes(file), str(file))["spans"]) if file.is_file() else []
