"""Importing lm-evaluation-harness's logs. Each document of a task is a call, graded by one metric."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kobo.importers.files.cell_text import cell_text
from kobo.importers.tools.common.json_files import json_records, refused_if_malformed
from kobo.importers.tools.common.scores import choose_score, ungraded_notices
from kobo.importers.tools.common.short_names import fingerprint
from kobo.importers.tools.common.tool_log import LoggedCall, Tool, ToolLog
from kobo.importers.tools.common.values import context_tags, is_missing, is_short_answer
from kobo.importers.tools.lm_eval.run_files import NAME, Run, is_results, is_samples, run_of
from kobo.records.refusals import Refusal

# Its keys are sought anywhere in a file's start, so tools that check a file's structure are asked first.
RECOGNITION_ORDER = 1
_NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
# These may lie between 0 and 1, but do not say whether an answer was right. TruthfulQA's bleu_acc does.
_NO_GRADE = re.compile(r"(?!.*acc$).*(perplexity|bits_per|likelihood|brier|bleu|rouge|chrf)|[twc]er$", re.I)
# A document's other fields are its content, and include the right answer.
_TAG_FIELDS = ("category", "subcategory", "subject", "topic", "subdomain", "difficulty", "level", "language")


@dataclass(frozen=True)
class _Score:
    metric: str
    filter: str

    def __str__(self) -> str:
        return self.metric if self.filter == "none" else f"{self.metric},{self.filter}"

    def is_called(self, name: str | None) -> bool:
        return name in (self.metric, self.filter, f"{self.metric},{self.filter}")


@dataclass(frozen=True)
class _Task:
    name: str
    # The task's calls, as graded by each score that can serve as a grade.
    graded: dict[_Score, list[LoggedCall]]
    no_grades: list[_Score]
    # The ungraded calls of a task that has no metric at all, as after --predict_only.
    unscored: list[LoggedCall]


def recognises(path: Path) -> bool:
    return is_results(path) or is_samples(path)


def companions(path: Path) -> list[Path]:
    try:
        return list(run_of(path).task_of_file) if is_results(path) else []
    except Refusal:
        # Reading the file will say what is wrong with it.
        return []


def read(path: Path, score: str | None) -> ToolLog:
    run = run_of(path)
    if not run.task_of_file:
        raise Refusal(
            f"{path} holds only averages, and none of its samples files is beside it. "
            "Run lm-eval with --log_samples, and keep the files together under their own names."
        )
    tasks = [_read_task(file, task, run) for file, task in run.task_of_file.items()]
    _check_score(tasks, score, path)
    calls: list[LoggedCall] = []
    tasks_of_notice: defaultdict[str, list[str]] = defaultdict(list)
    for task in tasks:
        own, notices = _choose_calls(task, score, path)
        calls += own
        for notice in notices:
            tasks_of_notice[notice].append(task.name)
    if not calls:
        raise Refusal(f"{path} holds no samples. Run lm-eval with --log_samples.")
    notices = [
        notice if len(names) == len(tasks) else f"{_short_list(names)}: {notice}"
        for notice, names in tasks_of_notice.items()
    ]
    notices += ungraded_notices(calls, "Samples with no score")
    if not run.results:
        notices.append("The run's results file is not beside it, so its model and time are unknown.")
    return ToolLog(calls, notices=notices)


def _check_score(tasks: list[_Task], wanted: str | None, path: Path) -> None:
    """Refuse if no task has the wanted score, or if the run has metrics and none can serve as a grade."""
    grades = [score for task in tasks for score in task.graded]
    no_grades = [score for task in tasks for score in task.no_grades]
    if any(score.is_called(wanted) for score in grades):
        return
    names = list(dict.fromkeys(map(str, grades)))
    if any(score.is_called(wanted) for score in no_grades):
        fixes = [{"score": name} for name in names]
        raise Refusal(f"{path}: {wanted!r} does not grade each answer from 0 to 1.", *fixes)
    if names:
        choose_score(names, wanted, path)
    elif no_grades or wanted:
        found = _short_list(list(map(str, no_grades))) or "none"
        raise Refusal(f"{path} has no metric that grades each answer from 0 to 1. It has: {found}.")


def _choose_calls(task: _Task, wanted: str | None, path: Path) -> tuple[list[LoggedCall], list[str]]:
    if not task.graded:
        notice = f"Left out, as no metric grades each answer: {_short_list(list(map(str, task.no_grades)))}."
        return task.unscored, [notice] if task.no_grades else []
    chosen = next((score for score in task.graded if score.is_called(wanted)), next(iter(task.graded)))
    _, notices = choose_score([str(score) for score in task.graded], str(chosen), path)
    if wanted and not chosen.is_called(wanted):
        notices = [f"There is no {wanted!r}, so the grade is {str(chosen)!r}."]
    return task.graded[chosen], notices


def _read_task(file: Path, task: str, run: Run) -> _Task:
    with refused_if_malformed(NAME, str(file)):
        rows_of_filter = _rows_by_filter(file, task, run)
        is_better_high = run.results.get("higher_is_better", {}).get(task) or {}
        graded, no_grades = {}, []
        for name, rows in rows_of_filter.items():
            for metric in dict.fromkeys(metric for row in rows for metric in _metrics(row)):
                values = [row[metric] for row in rows if not is_missing(row.get(metric))]
                is_grade = is_better_high.get(metric) is not False and not _NO_GRADE.match(metric)
                if not is_grade or not all(
                    isinstance(each, int | float) and 0 <= each <= 1 for each in values
                ):
                    no_grades.append(_Score(metric, name))
                elif values:
                    graded[_Score(metric, name)] = [_call(row, metric, task, run) for row in rows]
        rows = [] if graded or no_grades else next(iter(rows_of_filter.values()), [])
        return _Task(task, graded, no_grades, [_call(row, None, task, run) for row in rows])


def _rows_by_filter(file: Path, task: str, run: Run) -> dict[str, list[Any]]:
    """Group a task's rows by filter. Older versions name no filter, but write them in the task's order."""
    config = run.results.get("configs", {}).get(task, {})
    in_order = dict(enumerate(each["name"] for each in config.get("filter_list") or [{"name": "none"}]))
    rows: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
    seen: Counter[Any] = Counter()
    for place, row in json_records(file) if file.stat().st_size else ():
        with refused_if_malformed(NAME, place):
            doc_id = row["doc_id"]
            name = row.get("filter") or in_order.get(seen[doc_id], f"filter-{seen[doc_id] + 1}")
            seen[doc_id] += 1
            rows[name][doc_id] = row
    return {name: list(own.values()) for name, own in rows.items()}


def _metrics(row: Any) -> list[str]:
    names = row.get("metrics") or [
        key for key in row if key not in _NOT_METRICS and not key.endswith("_hash")
    ]
    # --predict_only logs this in the place of a metric.
    return [name for name in names if name != "bypass"]


def _call(row: Any, metric: str | None, task: str, run: Run) -> LoggedCall:
    grade = None if is_missing(row.get(metric)) else float(row[metric])
    requests = row.get("arguments") or []
    if isinstance(requests, dict):
        requests = [list(each.values()) for each in requests.values()]
    response, answer = None, None
    if (
        row["resps"]
        and isinstance(generated := _first(row["resps"][0]), str)
        and not _asks_for_likelihoods(requests)
    ):
        response, answer = generated, _extracted(_first(row["filtered_resps"][0]), generated)
    elif len(requests) > 1 and metric in ("acc", "acc_norm") and grade in (0, 1):
        answer = _chosen_option(requests, row["filtered_resps"], metric)
    doc = row["doc"] if isinstance(row["doc"], dict) else {}
    metadata = doc["metadata"] if isinstance(doc.get("metadata"), dict) else {}
    return LoggedCall(
        # The number is only a position, which holds another case once the data set is edited or shuffled.
        question=f"{task}/{row['doc_id']} {fingerprint(row['doc'])}",
        agent=run.model,
        variant=_variant(run.results, task),
        sample=run.name,
        made_at=run.started_at,
        answer=answer,
        correct=grade,
        resolved_at=None if grade is None else run.started_at,
        prompt=cell_text(requests[0][0]) if requests else None,
        response=response,
        domain=task,
        tags=context_tags({name: doc.get(name) for name in _TAG_FIELDS} | metadata),
    )


def _variant(results: Any, task: str) -> str | None:
    """Name the variant by the prompting settings: shots, chat template, system prompt and sampling."""
    shots = results.get("n-shot", {}).get(task)
    system = results.get("system_instruction")
    sampling = (results.get("config") or {}).get("gen_kwargs")
    if isinstance(sampling, dict):
        sampling = ",".join(f"{name}={value}" for name, value in sampling.items())
    parts = [
        shots and f"{shots}-shot",
        results.get("chat_template") and "chat",
        system and f"system {fingerprint(system)}",
        sampling and ",".join(sorted(sampling.split(","))),
    ]
    return " ".join(filter(None, parts)) or None


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _asks_for_likelihoods(requests: list[Any]) -> bool:
    """Return whether the requests asked for the log-likelihoods of continuations, and not for generation."""
    return bool(requests) and isinstance(requests[0][-1], str)


def _extracted(filtered: object, response: str) -> str | None:
    text = filtered.strip() if isinstance(filtered, str) else ""
    is_prose = " " in text and response.strip().startswith(text)
    # The harness's filters write "[invalid]" where they find nothing.
    return text if is_short_answer(text) and not is_prose and text != "[invalid]" else None


def _chosen_option(requests: list[Any], responses: list[Any], metric: str) -> str | None:
    """Return the option with the highest log-likelihood, which acc_norm divides by the option's length."""
    # acc_mutual_info asks for each option a second time, with no context.
    options = [option.removeprefix(" ") for context, option, *_ in requests if context or not requests[0][0]]
    likelihoods = [float(each[0]) for each in responses[: len(options)]]
    are_distinct = len({option.strip().casefold() for option in options}) == len(options)
    if metric == "acc_norm":
        if not are_distinct or not all(options):
            return None
        likelihoods = [each / len(option) for each, option in zip(likelihoods, options, strict=True)]
    best = likelihoods.index(max(likelihoods))
    are_short = all(is_short_answer(option.strip()) for option in options)
    return options[best].strip() if are_distinct and are_short else f"option {best + 1}"


def _short_list(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:5]) + (f" and {len(distinct) - 5:,} more" if len(distinct) > 5 else "")


TOOL = Tool(NAME, recognises, read, companions)
