"""Importing Inspect's logs, as .eval (a zip of JSON files) or .json. Each epoch of a sample is a call."""

import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

# Inspect compresses with Zstandard, which the standard library's zipfile reads only from Python 3.14.
from backports.zstd import ZstdError, zipfile

from kobo.importers.files.cell_text import cell_text
from kobo.importers.files.limits import (
    ROW_BYTES,
    MemoryAllowance,
    check_file_size,
    check_unpacked_size,
    text_bytes,
)
from kobo.importers.files.sheets import read_bytes
from kobo.importers.tools.common.json_files import file_start, json_records, parse_json, refused_if_malformed
from kobo.importers.tools.common.scores import choose_score, ungraded_notices
from kobo.importers.tools.common.short_names import fingerprint, short_name
from kobo.importers.tools.common.tool_log import LoggedCall, Tool, ToolLog
from kobo.importers.tools.common.values import (
    context_tags,
    is_missing,
    is_short_answer,
    positive_or_none,
    utc_time,
)
from kobo.records.refusals import Refusal, quoted

_OPENING = re.compile(
    r'\s*\{\s*"version":\s*\d,\s*"status":\s*"\w+",\s*"eval":\s*\{[^{}]*"task_id":[^{}]*"task_version":'
)
_START = "_journal/start.json"
_SAMPLE_MEMBER = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_FOLDER_INDEXES = ("logs.json", "listing.json", "eval-set.json")
_LETTER_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORD_GRADES = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


@dataclass(frozen=True)
class _Score:
    scorer: str
    value: object
    answer: str | None


@dataclass(frozen=True)
class _Sample:
    """A sample without its transcript, which can take many megabytes, kept until the score is chosen."""

    call: LoggedCall
    finished_at: datetime
    scores: dict[str, _Score]


def _recognises(path: Path) -> bool:
    start = file_start(path)
    if start.startswith("PK\x03\x04"):
        return path.suffix.lower() == ".eval" or _START in start
    if _OPENING.match(start):
        return True
    # A log with its keys in another order must be parsed, so first rule out files with no "eval" key.
    try:
        if not start.lstrip().startswith("{") or not ('"eval"' in start or b'"eval"' in read_bytes(path)):
            return False
        log = next(json_records(path))[1]
        return {"task", "model", "created", "dataset"} <= log["eval"].keys() and "status" in log
    except (Refusal, LookupError, AttributeError):
        return False


def _companions(path: Path) -> list[Path]:
    indexes = (path.with_name(name) for name in _FOLDER_INDEXES if name != path.name)
    return [index for index in indexes if '"task_id"' in file_start(index)]


def _read(path: Path, score: str | None) -> ToolLog:
    with refused_if_malformed("Inspect", str(path)):
        header, records = _open_zip(path) if file_start(path).startswith("PK") else _open_json(path)
        samples, allowance = [], MemoryAllowance(path)
        for record in records:
            samples.append(sample := _sample(record, header))
            texts = filter(None, (sample.call.prompt, sample.call.response))
            # The factor leaves room to parse the next sample, and for the copy that the table makes.
            allowance.take(3 * (ROW_BYTES + text_bytes(texts)))
        samples = list({(each.call.question, each.call.sample): each for each in samples}.values())
        if not samples:
            raise Refusal(f"{path} holds no samples: none had finished, or the run had --no-log-samples.")
        chosen, notices = _choose_score(samples, header["eval"], score, path)
        calls = [_graded(sample, chosen) for sample in samples]
        notices += ungraded_notices(calls, "Samples with no score")
        return ToolLog(calls, notices=[*notices, *_warnings(header)])


def _open_json(path: Path) -> tuple[Any, Iterable[Any]]:
    logs = [log for _, log in json_records(path)]
    if len(logs) != 1:
        raise Refusal(f"{path} is not one log of Inspect's.")
    return logs[0], logs[0].get("samples") or []


def _open_zip(path: Path) -> tuple[Any, Iterable[Any]]:
    members = _header_and_samples(path)
    return next(members), members


def _header_and_samples(path: Path) -> Iterator[Any]:
    # Read at once, since Inspect rewrites the file while it runs.
    data = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(data) as archive:
            check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
            # A sample that was run or scored again is appended under the same name, and the last one holds.
            members = {member.filename: member for member in archive.infolist()}
            if any(name.endswith("/sample.json") for name in members):
                raise Refusal(f"{path} has its samples in chunks. Import the log that it was converted from.")
            # The header is written when the run ends.
            header = "header.json" if "header.json" in members else _START
            for name in [header, *filter(_SAMPLE_MEMBER.fullmatch, members)]:
                check_file_size(path / name, members[name].file_size)
                with archive.open(members[name]) as member:
                    # Read no more than the stated size, which may be false.
                    yield parse_json(member.read(members[name].file_size), f"{path}, {name},")
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError) as error:
        raise Refusal(f"{path} is damaged, or still being written ({error}).") from None


def _sample(record: Any, header: Any) -> _Sample:
    spec, output = header["eval"], record.get("output") or {}
    attachments = record.get("attachments") or (record.get("transcript") or {}).get("content") or {}
    replies = [choice["message"]["content"] for choice in output.get("choices") or []]
    response = _text(replies[0] if replies else output.get("completion"), attachments)
    first_event = (record.get("events") or [{}])[0]
    made_at = utc_time(record.get("started_at") or first_event.get("timestamp") or spec["created"])
    finished_at = made_at + timedelta(seconds=positive_or_none(record.get("total_time")) or 0)
    # Other models in the sample's usage are as a rule its graders.
    usage = (record.get("model_usage") or {}).get(spec["model"]) or {}
    # A retry keeps the task's id, and a new run gets another.
    run = fingerprint(spec.get("task_id") or [spec.get("run_id"), spec["created"]])
    call = LoggedCall(
        question=f"{spec['task']}/{record['id']}",
        agent=None if spec["model"] == "none/none" else cell_text(spec["model"]),
        variant=_variant(spec),
        sample=f"{run}-{record.get('epoch', 1)}",
        made_at=made_at,
        status="failed" if record.get("error") else "answered",
        cost_usd=positive_or_none(usage.get("total_cost")),
        # Working time leaves out the waits for rate limits and for other samples.
        latency_seconds=positive_or_none(
            record.get("working_time") or record.get("total_time") or output.get("time")
        ),
        prompt=_prompt(record, attachments) or None,
        response=response or None,
        domain=cell_text(spec["task"]),
        tags=context_tags({**(spec.get("metadata") or {}), **(record.get("metadata") or {})}),
    )
    is_void = record.get("error") or record.get("invalidation")
    return _Sample(call, finished_at, {} if is_void else _scores(record, header, response))


def _variant(spec: Any) -> str | None:
    # Before Inspect had the `_passed` keys, it logged only the arguments that were passed.
    arguments = {
        **(spec.get("task_args_passed", spec.get("task_args")) or {}),
        **(spec.get("solver_args_passed", spec.get("solver_args")) or {}),
    }
    config = spec.get("model_generate_config") or {}
    arguments |= {name: config.get(name) for name in ("reasoning_effort", "reasoning_tokens")}
    chosen = [
        f"{name}={value if isinstance(value, str) else json.dumps(value, sort_keys=True)}"
        for name, value in sorted(arguments.items())
        if value is not None
    ]
    return short_name(" ".join([spec.get("solver") or "", *chosen]).strip()) or None


def _text(content: Any, attachments: Mapping[str, str]) -> str:
    """Return a message's text without its images and reasoning, looking up any attachment that holds it."""
    if isinstance(content, list):
        return "\n".join(_text(part["text"], attachments) for part in content if "text" in part)
    text = content or ""
    return attachments.get(re.sub(r"^(attachment|tc)://", "", text), text)


def _prompt(record: Any, attachments: Mapping[str, str]) -> str:
    given = record.get("input") or ""
    contents = [given] if isinstance(given, str) else [m["content"] for m in given if m["role"] != "system"]
    choices = [f"- {choice}" for choice in record.get("choices") or []]
    return "\n".join([*(_text(content, attachments) for content in contents), *choices])


def _scores(record: Any, header: Any, response: str) -> dict[str, _Score]:
    """Return a sample's scores by name. Each part of a dictionary or list is a score of its own."""
    by_scorer = record.get("scores") or {}
    # Version 1 had one scorer, and named it only in the results.
    if record.get("score"):
        scorer = (header.get("results") or {}).get("scorer") or {}
        by_scorer = {scorer.get("name", "score"): record["score"]}
    scores: dict[str, _Score] = {}
    for scorer, score in by_scorer.items():
        value, answer = score.get("value"), _short_answer(cell_text(score.get("answer")).strip(), response)
        if isinstance(value, dict):
            parts = {f"{scorer}.{key}": part for key, part in value.items()}
        elif isinstance(value, list):
            parts = {f"{scorer}[{index}]": part for index, part in enumerate(value)}
        else:
            parts = {scorer: value}
        scores |= {name: _Score(scorer, part, answer) for name, part in parts.items() if not is_missing(part)}
    return scores


def _short_answer(answer: str, response: str) -> str | None:
    """Return a scorer's answer if it is short, unless it only repeats a response of several words."""
    is_whole_response = answer.casefold() == response.strip().casefold() and " " in answer
    return answer if is_short_answer(answer) and not is_whole_response else None


def _grade(value: Any) -> float | None:
    """Convert a score to a number as Inspect does. Return None if the result is not from 0 to 1."""
    if isinstance(value, str):
        value = _LETTER_GRADES.get(value, _WORD_GRADES.get(value.lower(), value))
    try:
        return float(value) if 0 <= float(value) <= 1 else None
    except (TypeError, ValueError, OverflowError):
        return None


def _choose_score(
    samples: Sequence[_Sample], spec: Any, wanted: str | None, path: Path
) -> tuple[str | None, list[str]]:
    """Choose the score that the user named, or else the headline or first one that runs from 0 to 1."""
    scores = [named for sample in samples for named in sample.scores.items()]
    if not scores:
        return None, []
    misfits = {name: score.value for name, score in scores if _grade(score.value) is None}
    headline = spec.get("headline_metric") or {}
    declared = [headline.get("scorer"), *(each["name"] for each in spec.get("scorers") or [])]
    ranks = {name: [*declared, score.scorer].index(score.scorer) for name, score in scores}
    ranks |= {name: -1 for name in ranks if name == f"{headline.get('scorer')}.{headline.get('score')}"}
    names = sorted(ranks, key=lambda name: (name in misfits, name.endswith("]"), ranks[name]))
    chosen, notices = choose_score(names, wanted, path)
    fitting = [name for name in names if name not in misfits]
    if chosen in misfits:
        fault = f"the score {chosen!r} holds {quoted(misfits[chosen])}, and a grade runs from 0 to 1"
    elif wanted is None and chosen.endswith("]"):
        fault = "the score is a list, and the log does not say which item is the grade"
    else:
        return chosen, notices
    remedy = (
        f"--score takes {', '.join(map(repr, fitting))}" if fitting else "Score the log again on that scale"
    )
    raise Refusal(f"{path}: {fault}. {remedy}.", *({"score": name} for name in fitting))


def _graded(sample: _Sample, name: str | None) -> LoggedCall:
    if name is None or name not in sample.scores:
        return sample.call
    score = sample.scores[name]
    return replace(
        sample.call, correct=_grade(score.value), answer=score.answer, resolved_at=sample.finished_at
    )


def _warnings(header: Any) -> Iterator[str]:
    if (status := header.get("status", "started")) != "success":
        yield f"The run did not finish (its status is {status!r}), so samples may be missing."
    dataset = header["eval"].get("dataset") or {}
    ids = dataset.get("sample_ids") or []
    if dataset.get("shuffled") and len(ids) > 1 and ids == list(range(1, len(ids) + 1)):
        yield (
            "The samples were numbered after a shuffle, so a number may be another question in another run. "
            "Give the samples ids, or the shuffle a seed."
        )


TOOL = Tool("inspect", _recognises, _read, _companions)
