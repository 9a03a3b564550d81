"""Importing promptfoo's JSON and JSON Lines output. Each test, prompt and provider makes a call."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from kobo.importers.files.cell_text import cell_text
from kobo.importers.files.sheets import read_bytes
from kobo.importers.tools.common.json_files import file_start, json_records, refused_if_malformed
from kobo.importers.tools.common.scores import choose_score, ungraded_notices
from kobo.importers.tools.common.short_names import fingerprint, short_name, shortened
from kobo.importers.tools.common.tool_log import LoggedCall, Tool, ToolLog
from kobo.importers.tools.common.values import context_tags, is_missing, positive_or_none, utc_time
from kobo.records.refusals import Refusal, quoted

_OPENING = re.compile(
    r'\s*\{\s*"evalId":\s*("[^"]*"|null),\s*"results":\s*\{\s*"version":\s*\d,\s*"(timestamp|results)":'
)
_DISTINCTIVE_KEYS = ('"successes"', '"promptIdx"')
_PROMPT_FROM_FILE = re.compile(r"(?:\S*[/\\])?([^\s/\\]+\.\w{1,5}): (.+)", re.DOTALL)
_PROVIDER_IN_LABEL = re.compile(r"\[(\S+)\] (.*)", re.DOTALL)
_TIME_IN_ID = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
# The values of `failureReason`.
_FAILED_ASSERTION, _ERROR = 1, 2


@dataclass(frozen=True)
class _Run:
    results: Sequence[Any]
    # An id for each result, which distinguishes it from other tries at the same test.
    samples: Sequence[str]
    started_at: datetime | None = None
    config: Any = field(default_factory=dict)
    # Version 1 shows that a result was checked only by a mark in the table.
    has_pass_marks: bool = False


def _summary(record: Any) -> Any:
    """Return the part of an output file that holds the results. Some versions write only that part."""
    for part in (record.get("results"), record):
        if isinstance(part, dict) and isinstance(part.get("results"), list) and "version" in part:
            return part
    return None


def _recognises(path: Path) -> bool:
    start = file_start(path)
    if _OPENING.match(start):
        return True
    # Other layouts must be parsed, so first rule out files that have none of promptfoo's keys.
    try:
        if not start.lstrip().startswith(("{", "[")):
            return False
        if not any(key in start for key in _DISTINCTIVE_KEYS):
            data = read_bytes(path)
            if not any(key.encode() in data for key in _DISTINCTIVE_KEYS):
                return False
        record = next(json_records(path))[1]
        if summary := _summary(record):
            return "successes" in summary["stats"] and ("table" in summary or "prompts" in summary)
        return {"promptIdx", "testCase", "success"} <= record.keys() and "raw" in record["prompt"]
    except (Refusal, StopIteration, LookupError, AttributeError, TypeError):
        return False


def _companions(path: Path) -> list[Path]:
    """Return the JSON Lines copy of these results, which `-o run.json run.jsonl` also writes."""
    lines = path.with_suffix(".jsonl")
    try:
        is_twin = lines != path and _recognises(lines) and f'{lines.name}"'.encode() in read_bytes(path)
    except Refusal:
        return []
    return [lines] if is_twin else []


def _read(path: Path, score: str | None) -> ToolLog:
    with refused_if_malformed("promptfoo", str(path)):
        records = [record for _, record in json_records(path)]
        is_lines = not all(map(_summary, records))
        runs = [_run_of_lines(records)] if is_lines else [_run_of_file(record) for record in records]
        scored = [pair for run in runs for pair in _calls(run)]
        if not scored:
            raise Refusal(f"{path} holds no results.")
        names = list(dict.fromkeys(["pass", *(name for _, scores in scored for name in scores)]))
        chosen, notices = choose_score(names, score, path)
        graded = (_graded(call, scores.get(chosen), chosen, path) for call, scores in scored)
        calls = list(
            {(call.question, call.agent, call.variant, call.sample): call for call in graded}.values()
        )
    lacking = "assertion" if chosen in ("pass", "score") else f"score {chosen!r}"
    return ToolLog(calls, notices=notices + ungraded_notices(calls, f"Results with no {lacking}"))


def _run_of_file(record: Any) -> _Run:
    summary = _summary(record)
    results = _with_tests(summary["results"], summary.get("table"))
    in_id = _TIME_IN_ID.search(record.get("evalId") or "")
    time = summary.get("timestamp") or record.get("createdAt") or (in_id and in_id[0])
    run = fingerprint([record.get("evalId"), time] if time else results)
    # Each repeat has a test index of its own, which a resumed or retried run keeps.
    samples = [f"{run}-{result.get('testIdx', place)}" for place, result in enumerate(results)]
    has_pass_marks = summary["version"] == 1 and '"[PASS] ' in json.dumps(summary.get("table"))
    return _Run(
        results, samples, utc_time(time) if time else None, record.get("config") or {}, has_pass_marks
    )


def _run_of_lines(results: Sequence[Any]) -> _Run:
    """Build a run from JSON Lines. They name no run or time, so each result's own id is its sample."""
    telling = ("testIdx", "promptIdx", "latencyMs", "response", "success")
    contents = [fingerprint([result.get(key) for key in telling]) for result in results]
    # Some versions write each result twice: as it comes with no id, and again at the end with one.
    streamed = {content for content, result in zip(contents, results, strict=True) if not result.get("id")}
    samples = [
        content if content in streamed else fingerprint(result["id"])
        for content, result in zip(contents, results, strict=True)
    ]
    return _Run(results, samples)


def _with_tests(results: Sequence[Any], table: Any) -> Sequence[Any]:
    """Attach each result's test case. Before version 3 only the table has them, and in another order."""
    rows = [row for row in table["body"] if row and row.get("test")] if isinstance(table, dict) else []
    if not rows:
        return results
    by_vars = {fingerprint(row["test"].get("vars") or {}): row["test"] for row in rows}
    # Tests with the same variables differ in their assertions, which the grading repeats.
    by_grading = defaultdict(list)
    for row in rows:
        for cell in filter(None, row["outputs"]):
            by_grading[fingerprint([row["test"].get("vars") or {}, cell.get("gradingResult")])].append(
                row["test"]
            )

    def test_of(result: Any) -> Any:
        variables = result.get("vars") or {}
        tests = by_grading[fingerprint([variables, result.get("gradingResult")])]
        return tests.pop(0) if tests else by_vars.get(fingerprint(variables))

    return [{"testCase": test_of(result), **result} for result in results]


def _calls(run: _Run) -> Iterator[tuple[LoggedCall, dict[str, Any]]]:
    """Yield each result as a call that has no grade yet, with its scores by name."""
    tests = [result.get("testCase") or {} for result in run.results]
    # These variables hold what a model said earlier, or a session's id, so they differ from run to run.
    volatile = {
        "_conversation",
        "sessionId",
        *((test.get("options") or {}).get("storeOutputAs") for test in tests),
    }
    # The first versions do not say which tests had assertions, only whether the run had any.
    has_assertions = (
        run.has_pass_marks
        or '"assert": [{' in json.dumps(run.config)
        or any(not result["success"] and not _is_failure(result) for result in run.results)
    )
    contestants = _agents_and_variants(run)
    for result, test, sample, (agent, variant) in zip(
        run.results, tests, run.samples, contestants, strict=True
    ):
        response = result.get("response") or {}
        # A cached reply took no time to fetch, and only newer versions keep the time that it first took.
        latency_ms = positive_or_none((response if response.get("cached") else result).get("latencyMs"))
        call = LoggedCall(
            question=_question(test, test.get("vars") or result.get("vars") or {}, volatile),
            agent=agent,
            variant=variant,
            sample=sample,
            made_at=run.started_at,
            status="failed" if _is_failure(result) else "answered",
            cost_usd=positive_or_none(result.get("cost") or response.get("cost")),
            latency_seconds=latency_ms and latency_ms / 1000,
            prompt=_text(result["prompt"].get("raw")),
            response=_text(response.get("output")),
            domain=shortened(cell_text(run.config.get("description"))) or None,
            tags=context_tags({**(run.config.get("tags") or {}), **(test.get("metadata") or {})}),
        )
        yield call, _scores(result, test, has_assertions)


def _text(value: object) -> str | None:
    return (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    ) or None


def _question(test: Any, variables: Any, volatile: set[str | None]) -> str:
    """Return a test's id: readable words, then a hash of the test, as descriptions like "Row #1" recur."""
    fixed = {name: value for name, value in variables.items() if name not in volatile and name[:2] != "__"}
    description = cell_text(test.get("description"))
    words = description or ", ".join(f"{name}={cell_text(fixed[name])}" for name in sorted(fixed)) or "test"
    return f"{shortened(words)} {fingerprint([description, fixed, _checks(test)])}"


def _checks(holder: Any) -> list[Any]:
    """Return what the assertions check, without the settings of the models that grade them."""
    return [[each.get("type"), each.get("value"), _checks(each)] for each in holder.get("assert") or []]


def _agents_and_variants(run: _Run) -> list[tuple[str | None, str | None]]:
    """Return each result's agent and variant. A provider that is listed again with no label gets "#2"."""
    columns = [
        (result.get("promptIdx", 0), *_provider_and_prompt(result, run.config)) for result in run.results
    ]
    counts: Counter[tuple[str | None, str]] = Counter()
    names = {}
    for index, agent, prompt in sorted(set(columns), key=lambda column: column[0]):
        counts[agent, prompt] += 1
        count = counts[agent, prompt]
        names[index, agent, prompt] = agent, (f"{prompt} #{count}" if count > 1 else prompt) or None
    return [names[column] for column in columns]


def _provider_and_prompt(result: Any, config: Any) -> tuple[str | None, str]:
    provider = result.get("provider") or {}
    label = result["prompt"].get("label") or result["prompt"].get("display") or ""
    # Early versions prefix the prompt's label with the provider, and the first names it nowhere else.
    if (both := _PROVIDER_IN_LABEL.fullmatch(label)) and provider.get("id") in (None, both[1]):
        provider, label = {"id": both[1], **provider}, both[2]
    agent = provider.get("label") or provider.get("id") or _only_provider(config)
    # A file's folder differs between machines, and its text tells one version from the next.
    if from_file := _PROMPT_FROM_FILE.fullmatch(label):
        return agent, f"{from_file[1]} {fingerprint(from_file[2])}"
    return agent, short_name(label)


def _only_provider(config: Any) -> str | None:
    match config.get("providers"):
        case str(name) | [str(name)]:
            return name
    return None


def _is_failure(result: Any) -> bool:
    """Return whether the provider gave no answer. `error` cannot tell, as a failed assertion sets it too."""
    if result.get("failureReason") in (_FAILED_ASSERTION, _ERROR):
        return result["failureReason"] == _ERROR
    response = result.get("response") or {}
    is_empty = response.get("output") is None and not result.get("gradingResult")
    return bool(response.get("error")) or (is_empty and not result["success"])


def _scores(result: Any, test: Any, has_assertions: bool) -> dict[str, Any]:
    if grading := result.get("gradingResult"):
        # promptfoo passes a test that checks nothing.
        has_assertions = bool(test.get("assert")) or grading.get("reason") != "No assertions"
    elif test:
        has_assertions = bool(test.get("assert")) or not result["success"]
    if _is_failure(result) or not has_assertions:
        return {}
    own = {"pass": result["success"], "score": result.get("score")}
    return {
        name: value
        for name, value in (own | (result.get("namedScores") or {}) | own).items()
        if value is not None
    }


def _graded(call: LoggedCall, value: Any, name: str, path: Path) -> LoggedCall:
    if is_missing(value):
        return call
    if not 0 <= value <= 1:
        fault = f"the score {name!r} holds {quoted(value)}, and a grade runs from 0 to 1"
        raise Refusal(f"{path}: {fault}. --score pass takes pass or fail.", {"score": "pass"})
    return replace(call, correct=float(value), resolved_at=call.made_at)


TOOL = Tool("promptfoo", _recognises, _read, _companions)
