"""Importing MLflow's evaluations: the traces of `mlflow.genai.evaluate` and tables of `mlflow.evaluate`."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from kobo.importers.files.limits import TOO_DEEP
from kobo.importers.tools.common.json_files import file_start, refused_if_malformed
from kobo.importers.tools.common.scores import choose_score, ungraded_notices
from kobo.importers.tools.common.tool_log import LoggedCall, Tool, ToolLog
from kobo.importers.tools.common.values import is_missing
from kobo.importers.tools.mlflow import file_store
from kobo.importers.tools.mlflow.cases import Case, table_cases, trace_cases
from kobo.importers.tools.mlflow.database import ARTIFACT_FOLDERS, is_database, read_database
from kobo.importers.tools.mlflow.store import RUN_ID, TABLE_NAME, Run, Store, Trace, tables_in
from kobo.records.refusals import Refusal

_TABLE_START = re.compile(r'\s*\{\s*"columns"\s*:\s*\[(?P<columns>.*?)\]\s*,\s*"data"\s*:', re.S)
_VERDICTS = {"yes": 1, "true": 1, "pass": 1, "no": 0, "false": 0, "fail": 0, "unknown": None}
# MLflow's metrics that are not grades even when from 0 to 1: lower is better, or the scale is 1 to 5.
_NO_GRADE = re.compile(
    r"(toxicity|perplexity|\w+_grade_level)(/v\d+)?"
    r"|(answer_(similarity|correctness|relevance)|faithfulness|relevance)/v\d+"
)
_ABOUT_CORRECTNESS = re.compile("correct|exact|accura|match|equivalen", re.I)


def recognises(path: Path) -> bool:
    try:
        if not path.is_dir():
            return is_database(path) or _is_table(path)
        folder = path.resolve()
        return _is_file_store(folder) or bool(_database_of(folder) or _bare_runs(folder))
    except OSError:
        return False


def companions(path: Path) -> list[Path]:
    """Return a database's artifact folders and their files, which are read with it."""
    folders = [path.parent / name for name in ARTIFACT_FOLDERS] if is_database(path) else []
    folders = [each for each in folders if each.is_dir() and not _is_file_store(each)]
    return [each for folder in folders for each in (folder, *folder.rglob("*"))]


def read(path: Path, score: str | None) -> ToolLog:
    try:
        with refused_if_malformed("MLflow", str(path)):
            store = _open(path.resolve())
            cases = _cases(store)
    except OSError as error:
        raise Refusal(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    except RecursionError:
        raise Refusal(f"{path} {TOO_DEEP}.") from None
    notices = []
    if lost := sum(run.has_logged_table and not (run.tables or run.is_deleted) for run in store.runs):
        notices.append(f"Runs left out, as their {TABLE_NAME} is not beside the store: {lost:,}.")
    if not cases:
        problem = f"{path} holds no evaluated traces and no {TABLE_NAME}."
        raise Refusal(" ".join([problem, *notices, "Averages alone cannot be imported."]))
    calls, score_notices = _grade(cases, score, path)
    notices += ungraded_notices(calls, "Cases with no score")
    if blind := sum(not call.prompt for call in calls):
        notices.append(
            f"Traces with no inputs, which cannot be matched across runs: {blind:,} of {len(calls):,}."
        )
    if len(unnamed := {case.run.id for case in cases if case.call.agent is None}) > 1:
        notices.append(f"{len(unnamed):,} runs name no model and count as one agent. Name them in MLflow.")
    return ToolLog(calls, notices=score_notices + notices)


def _is_table(path: Path) -> bool:
    start = _TABLE_START.match(file_start(path))
    return start is not None and (path.name.endswith(TABLE_NAME) or '\\/score"' in start["columns"])


def _is_file_store(folder: Path) -> bool:
    is_part = file_store.is_run(folder) or file_store.is_experiment(folder)
    return is_part or bool(file_store.experiments_in(folder))


def _database_of(folder: Path) -> Path | None:
    """Return the database that this folder of artifacts belongs to, whether it is the root or one run's."""
    root = folder.parent.parent if RUN_ID.fullmatch(folder.name) else folder
    beside = sorted(root.parent.glob("*.db")) if root.name in ARTIFACT_FOLDERS else []
    return next(filter(is_database, beside), None)


def _bare_runs(folder: Path) -> list[Run]:
    """Return the runs in a folder of artifacts that has no store beside it."""
    folders = sorted(folder.glob("*/*")) if folder.name in ARTIFACT_FOLDERS else [folder]
    runs = [each for each in folders if RUN_ID.fullmatch(each.name)]
    return [Run(id=run.name, tables=tables) for run in runs if (tables := tables_in(run / "artifacts"))]


def _open(path: Path) -> Store:
    """Open a store or a part of one. A part is read through its store, so that it gives the same calls."""
    if path.is_dir():
        if _is_file_store(path):
            store = file_store.read_folder(path)
            return _narrowed_to_run(store, file_store.run_id_of(path)) if file_store.is_run(path) else store
        if database := _database_of(path):
            store = read_database(database)
            return _narrowed_to_run(store, path.name) if RUN_ID.fullmatch(path.name) else store
        return Store(_bare_runs(path))
    if file_start(path).startswith("SQLite"):
        return read_database(path)
    if path.parent.name == "artifacts":
        store = _open(path.parent.parent)
        if runs := [replace(run, tables=[path]) for run in store.runs if path in run.tables]:
            return replace(store, runs=runs, traces=[])
    return Store([Run(tables=[path])])


def _narrowed_to_run(store: Store, run_id: str) -> Store:
    """Narrow a store to the tables and traces that one run made or scored.

    The other runs stay, without their tables, because a trace takes its names from the run that made it.
    """
    traces = [each for each in store.traces if run_id in (each.run_id, *(f.run_id for f in each.feedback))]
    runs = [
        run if run.id == run_id else replace(run, tables=[], has_logged_table=False) for run in store.runs
    ]
    return replace(store, runs=runs, traces=traces)


def _cases(store: Store) -> list[Case]:
    runs = {run.id: run for run in store.runs}
    traces: defaultdict[str, list[Trace]] = defaultdict(list)
    for trace in store.traces:
        run = runs.setdefault(trace.run_id or "", Run(id=trace.run_id or ""))
        if _was_evaluated(trace, run):
            traces[run.id].append(trace)
    cases: list[Case] = []
    for run in sorted(runs.values(), key=lambda run: (str(run.started_at), run.id)):
        if not run.is_deleted:
            cases += [*trace_cases(traces[run.id], run, store), *table_cases(run, store)]
    return cases


def _was_evaluated(trace: Trace, run: Run) -> bool:
    """Return whether a trace is an evaluated case, and not one of ordinary use or of a scorer itself."""
    if "mlflow.trace.sourceScorer" in trace.tags:
        return False
    is_scored = any(each.run_id for each in trace.feedback)
    # The classic evaluator traces the very calls that its table holds.
    is_predicted = "mlflow.eval.requestId" in trace.tags and not run.has_logged_table
    return is_scored or is_predicted or run.tags.get("mlflow.runType") == "genai_evaluate"


def _grade(cases: list[Case], wanted: str | None, path: Path) -> tuple[list[LoggedCall], list[str]]:
    values = [(name, _number(value)) for case in cases for name, (value, _) in case.scores.items()]
    given = [(name, value) for name, value in values if value is not None]
    unfit = {name for name, value in given if not 0 <= value <= 1 or _NO_GRADE.fullmatch(name)}
    names = sorted({name for name, _ in given} - unfit, key=lambda n: (not _ABOUT_CORRECTNESS.search(n), n))
    if wanted in unfit:
        raise Refusal(f"{path}: {wanted!r} is no grade from 0 to 1.", *({"score": name} for name in names))
    if not names and (unfit or wanted):
        found = ", ".join(sorted(unfit)) or "none"
        raise Refusal(f"{path} has no score that is a grade from 0 to 1, or yes or no. It has: {found}.")
    notices = choose_score(names, wanted, path)[1] if names else []
    # Each run has its own default, so that a later run with other scorers regrades no earlier one.
    scored: defaultdict[str, set[str]] = defaultdict(set)
    for case in cases:
        scored[case.run.id].update(case.scores)
    chosen = {run: wanted or next((name for name in names if name in own), "") for run, own in scored.items()}
    if others := sorted(set(chosen.values()) - {"", wanted, *names[:1]}):
        notices.append(f"Runs without {names[0]!r} are graded by {', '.join(map(repr, others))}.")
    return [_graded(case, chosen[case.run.id]) for case in cases], notices


def _graded(case: Case, name: str) -> LoggedCall:
    call, (value, given_at) = case.call, case.scores.get(name, (None, None))
    if call.status == "failed" or (grade := _number(value)) is None:
        return call
    resolved_at = max(given_at, call.made_at) if given_at and call.made_at else None
    return replace(call, correct=float(grade), resolved_at=resolved_at)


def _number(value: Any) -> float | None:
    """Convert a score to a number: None if it is missing, and infinity, which is no grade, if unreadable."""
    if is_missing(value):
        return None
    if isinstance(value, str):
        return _VERDICTS.get(value.strip().lower(), math.inf)
    return value if isinstance(value, int | float) else math.inf


TOOL = Tool("mlflow", recognises, read, companions)
