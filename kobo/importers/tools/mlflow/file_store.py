"""Reading MLflow's file store, an `mlruns` folder, which newer versions of its client refuse to open."""

import re
from pathlib import Path
from typing import Any

import yaml

from kobo.importers.files.limits import MAX_NESTING, TOO_DEEP, MemoryAllowance
from kobo.importers.files.sheets import read_bytes
from kobo.importers.tools.common.json_files import file_start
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

_YAML_NODE_BYTES = 1000
# A store has several small files for each trace, and the loader in C is ten times as quick.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def is_run(folder: Path) -> bool:
    return _has_keys(folder, "artifact_uri", "experiment_id", "run_(uu)?id")


def is_experiment(folder: Path) -> bool:
    return _has_keys(folder, "artifact_location", "experiment_id", "lifecycle_stage")


def experiments_in(folder: Path) -> list[Path]:
    return sorted(each for each in folder.glob("[0-9]*") if is_experiment(each))


def read_folder(folder: Path) -> Store:
    """Read a whole store. Given an experiment's or a run's folder, read that experiment."""
    if is_run(folder) and not is_experiment(folder.parent):
        return Store([_run(folder, {})])
    experiments = experiments_in(folder) or [folder.parent if is_run(folder) else folder]
    store = Store([])
    for experiment in experiments:
        about = _yaml(experiment / "meta.yaml")
        store.runs.extend(_run(each, about) for each in sorted(experiment.iterdir()) if is_run(each))
        store.traces.extend(_trace(each.parent) for each in experiment.glob("traces/*/trace_info.yaml"))
    # A run may evaluate a model of another experiment.
    for file in experiments[0].parent.glob("*/models/m-*/meta.yaml"):
        store.model_names[file.parent.name] = str(_yaml(file)["name"])
    return store


def run_id_of(folder: Path) -> str:
    about = _yaml(folder / "meta.yaml")
    return str(about.get("run_id") or about["run_uuid"])


def _run(folder: Path, experiment: Any) -> Run:
    about, tags = _yaml(folder / "meta.yaml"), _pairs(folder / "tags")
    inputs = map(_yaml, sorted(folder.glob("inputs/*/meta.yaml")))
    # A server keeps artifacts in a folder of the same shape beside the store.
    served = folder.parent.parent.parent / "mlartifacts" / folder.parent.name / folder.name
    return Run(
        id=run_id_of(folder),
        name=str(about.get("run_name") or tags.get("mlflow.runName", "")),
        experiment=experiment.get("name"),
        started_at=parse_time(about["start_time"]) if about.get("start_time") else None,
        is_deleted="deleted" in (about.get("lifecycle_stage"), experiment.get("lifecycle_stage")),
        params=_pairs(folder / "params"),
        tags=tags,
        model_id=next((each["source_id"] for each in inputs if each["source_type"] == "MODEL"), None),
        has_exact_match=any(folder.glob(f"metrics/{EXACT_MATCH}")),
        has_logged_table=lists_a_table(tags),
        tables=tables_in(folder / "artifacts") or tables_in(served / "artifacts"),
    )


def _trace(folder: Path) -> Trace:
    about = _yaml(folder / "trace_info.yaml")
    feedback = [
        Feedback(
            str(each["assessment_name"]),
            each["feedback"].get("value"),
            parse_time(each["create_time"]),
            (each.get("metadata") or {}).get(SCORED_IN_RUN),
        )
        for each in map(_yaml, sorted(folder.glob("assessments/*.yaml")))
        if "feedback" in each and each.get("valid") is not False
    ]
    # The second name of each pair is MLflow 2's.
    return Trace(
        id=folder.name,
        started_at=parse_time(about.get("request_time") or about["timestamp_ms"]),
        duration_ms=about.get("execution_duration_ms", about.get("execution_time_ms")),
        is_error=about.get("state", about.get("status")) == "ERROR",
        metadata=_pairs(folder / "request_metadata"),
        tags=_pairs(folder / "tags"),
        feedback=feedback,
        spans=spans_in(folder / "artifacts"),
    )


def _has_keys(folder: Path, *keys: str) -> bool:
    about = file_start(folder / "meta.yaml")
    return all(re.search(f"^{key}:", about, re.M) for key in keys)


def _pairs(folder: Path) -> dict[str, str]:
    """Read a folder of params or tags, where each file's name is a key and its text is the value."""
    files = sorted(each for each in folder.rglob("*") if each.is_file())
    return {each.relative_to(folder).as_posix(): read_bytes(each).decode(errors="replace") for each in files}


def _yaml(file: Path) -> Any:
    data, depth, allowance = read_bytes(file), 0, MemoryAllowance(file)
    try:
        # Checked before loading, because deep nesting crashes the loader in C.
        for event in yaml.parse(data, _LOADER):
            allowance.take(_YAML_NODE_BYTES)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise Refusal(f"{file} {TOO_DEEP}.")
        about = yaml.load(data, _LOADER)
    except yaml.YAMLError as error:
        raise Refusal(f"{file} is not valid YAML: {' '.join(str(error).split())}.") from None
    if not isinstance(about, dict):
        raise Refusal(f"{file} is empty or damaged.")
    return about
