"""Finding the files of one lm-evaluation-harness run, and reading its model and time from its results."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kobo.importers.tools.common.json_files import file_start, json_records, refused_if_malformed
from kobo.importers.tools.common.short_names import fingerprint
from kobo.records.refusals import Refusal

NAME = "lm-eval"
# Since 0.4.3 a run's files end in the same local time.
_STAMPED = re.compile(r"(?P<name>.+)_(?P<stamp>\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(\.\d+)?)\.jsonl?")
# Adapters come first, since a run that names an adapter and its base model tested the adapter.
_MODEL_ARGUMENTS = ("peft", "delta", "pretrained", "model", "path", "engine")


@dataclass(frozen=True)
class Run:
    # Empty for samples that have lost their results file.
    results: dict[str, Any]
    task_of_file: dict[Path, str]
    name: str
    model: str | None = None
    started_at: datetime | None = None


def is_results(path: Path) -> bool:
    start = file_start(path).lstrip()
    marks = [r'"results"\s*:\s*\{', r'_stderr,[^"]+"\s*:|"(n-shot|group_subtasks|bootstrap_iters)"\s*:']
    return start.startswith("{") and all(re.search(mark, start) for mark in marks)


def is_samples(path: Path) -> bool:
    start = file_start(path).lstrip()
    keys = {key for key in ("doc_id", "doc", "resps", "filtered_resps") if re.search(rf'"{key}"\s*:', start)}
    # A long document can push the responses past the part that was read. The file's name then decides.
    is_named = path.name.startswith("samples_") and _stamp(path) is not None
    return start.startswith(("{", "[")) and (len(keys) == 4 or (is_named and "doc_id" in keys))


def run_of(path: Path) -> Run:
    """Return the run of a results file. For a samples file, return its run with only that file's task."""
    if not is_samples(path):
        return _read_results(path)
    for other in _siblings(path):
        if other.suffix == ".json" and is_results(other):
            run = _read_results(other)
            if task := run.task_of_file.get(path):
                return Run(run.results, {path: task}, run.name, run.model, run.started_at)
    return Run({}, {path: _task_in_name(path)}, _stamp(path) or path.stem)


def _read_results(path: Path) -> Run:
    with refused_if_malformed(NAME, str(path)):
        records = [record for _, record in json_records(path)]
        if len(records) != 1 or not isinstance(records[0]["results"], dict):
            raise Refusal(f"{path} is neither a results file nor a samples file of {NAME}.")
        results = records[0]
        arguments = (results.get("config") or {}).get("model_args") or ""
        if _stamp(path):
            tasks = {each: _task_in_name(each) for each in _siblings(path) if each != path}
            tasks = {each: task for each, task in tasks.items() if each.name.startswith("samples_")}
        else:
            # Up to 0.4.2 a samples file is named for the model's arguments and the task.
            prefix = re.sub("[/=]", "__", str(arguments))
            named = {f"{prefix}_{task}.jsonl": task for task in results["results"]}
            tasks = {each: named[each.name] for each in _siblings(path) if each.name in named}
        started_at = datetime.fromtimestamp(float(results["date"]), UTC) if results.get("date") else None
        name = _stamp(path) or fingerprint(results)
        return Run(results, tasks, name, _model(results.get("model_name"), arguments), started_at)


def _model(logged_name: str | None, arguments: Any) -> str | None:
    if isinstance(arguments, str):
        arguments = dict(each.strip().split("=", 1) for each in arguments.split(",") if "=" in each)
    name = next((arguments[key] for key in _MODEL_ARGUMENTS if arguments.get(key)), None)
    # Where the arguments name no model, the harness makes up eight characters, anew for each run.
    if name is None and logged_name and not re.fullmatch("[a-z0-9]{8}", logged_name):
        name = logged_name
    if name is None:
        return None
    # Checkpoints of one model differ only in this.
    revision = arguments.get("revision") or "main"
    return str(name) if revision == "main" else f"{name}@{revision}"


def _siblings(path: Path) -> list[Path]:
    try:
        return sorted(each for each in path.parent.iterdir() if _stamp(each) == _stamp(path))
    except OSError:
        return []


def _stamp(path: Path) -> str | None:
    return parts["stamp"] if (parts := _STAMPED.fullmatch(path.name)) else None


def _task_in_name(path: Path) -> str:
    parts = _STAMPED.fullmatch(path.name)
    return (parts["name"] if parts else path.stem).removeprefix("samples_")
