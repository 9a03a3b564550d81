"""Writing each dataset to a folder named by its content hash, with its card and its source ledger rows."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.evals.work_observations import count_finished_tasks
from kobo.results.expectations import Suite, check_frame
from kobo.training import call_datasets
from kobo.training.datasets import DatasetRow, dataset_rows, near_duplicate_key
from kobo.training.drafts_table import examples_in
from kobo.training.tables import FINETUNE_DATASETS, TRAINING_TRIGGERS

_SUITE = Suite(unique=["content"], required=["prompt", "answer"], one_of={"is_in_both_splits": ["False"]})
# For each kind of training, what is counted and how many are needed before it is worth doing.
_TRIGGERS = {
    "dpo": ("preference pairs", 500),
    "persona": ("finished tasks", 200),
    "router": ("reviewed routes", 50),
}


class GradedTranscripts(NamedTuple):
    """The tables that datasets from calls are made of."""

    calls: pd.DataFrame
    graded_calls: pd.DataFrame
    call_transcripts: pd.DataFrame


class _Source(NamedTuple):
    """What a dataset's card says of where its rows came from."""

    name: str
    content: str
    test: str


_REVIEWS = _Source(
    "Reviews",
    "Drafts and reviewers' verdicts",
    "The test holds the most recently reviewed prompts, and no prompt or near-duplicate of one is in both.",
)
_CALLS = _Source(
    "Calls",
    "Agents' responses, chosen by their grades,",
    "The test holds each domain's most recently graded questions, and no question, prompt or near-duplicate "
    "of one is in both.\nA right answer may still rest on wrong reasoning, or on luck. "
    "Personal data in a prompt is masked.",
)


def write_datasets(
    folder: Folder,
    reviewed_drafts: pd.DataFrame,
    golden_prompts: pd.DataFrame,
    graded: GradedTranscripts | None,
    say: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Write every dataset to the workspace's exports, and return a table of the files."""
    golden = golden_prompts["prompt"].tolist()
    made = {_REVIEWS: dataset_rows(examples_in(reviewed_drafts), golden)}
    if graded and len(graded.call_transcripts):
        made[_CALLS] = call_datasets.call_rows(*graded, golden, review_rows=made[_REVIEWS][0])
    listed = []
    for source, (rows, left_out) in made.items():
        if say and left_out:
            say(_omissions(source, left_out))
        listed += _write_each_kind(folder, source, rows, left_out)
    return FINETUNE_DATASETS.frame(listed)


def _write_each_kind(
    folder: Folder, source: _Source, rows: Sequence[DatasetRow], left_out: Counter[str]
) -> list[tuple[str, str, str, str, int]]:
    listed: list[tuple[str, str, str, str, int]] = []
    for kind in sorted({row.kind for row in rows}):
        own = list({json.dumps(row.content): row for row in rows if row.kind == kind}.values())
        files = {
            f"{split}.jsonl": _lines([row.content for row in own if row.split == split])
            for split in ("train", "test")
        }
        version = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:12]
        path = folder.exports / re.sub(r"[^\w-]", "-", kind)[:80] / version
        _check(kind, own)
        if kind not in ("unpaired", call_datasets.UNPAIRED):
            files |= {
                f"openai_{split}.jsonl": _lines(
                    [_for_openai(row.content) for row in own if row.split == split]
                )
                for split in ("train", "test")
            }
        behind = json.dumps(sorted({each for row in rows if row.kind == kind for each in row.ledger_rows}))
        # The list of rows goes first, since an erasure finds a dataset by it.
        _write(
            path,
            {"ledger_rows.json": behind, **files, "README.md": _card(source, kind, version, own, left_out)},
        )
        listed += [
            (kind, version, split, str(path / f"{split}.jsonl"), count)
            for split, count in Counter(row.split for row in own).items()
        ]
    return listed


def training_triggers(datasets: pd.DataFrame, work_observations: pd.DataFrame) -> pd.DataFrame:
    """A table of how much data each kind of training has, and how much more it needs."""
    have = datasets.groupby("kind")["rows"].sum().to_dict()
    have["persona"] = count_finished_tasks(work_observations)
    rows = [
        (kind, what, have.get(kind, 0), needed, max(needed - have.get(kind, 0), 0))
        for kind, (what, needed) in _TRIGGERS.items()
    ]
    return TRAINING_TRIGGERS.frame(rows)


def _check(kind: str, rows: Sequence[DatasetRow]) -> None:
    frame = pd.DataFrame(
        {
            "content": json.dumps(row.content),
            "split": row.split,
            "prompt": near_duplicate_key(row.content["prompt"][0]["content"]) or None,
            "answer": (row.content.get("chosen") or row.content["completion"])[0]["content"] or None,
        }
        for row in rows
    )
    leaks = frame.groupby("prompt")["split"].transform("nunique").gt(1).astype(str)
    if failures := check_frame(frame.assign(is_in_both_splits=leaks), _SUITE).failures:
        raise KoboError(f"The {kind} dataset was not written: {'; '.join(failures)}.")


def _for_openai(content: dict[str, Any]) -> dict[str, Any]:
    if "chosen" in content:
        return {
            "input": {"messages": content["prompt"]},
            "preferred_output": content["chosen"],
            "non_preferred_output": content["rejected"],
        }
    return {"messages": content["prompt"] + content["completion"]}


def _lines(rows: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _omissions(source: _Source, left_out: Counter[str]) -> str:
    reasons = ", ".join(f"{why} ({count})" for why, count in sorted(left_out.items()))
    return f"{source.name} left out of all datasets: {reasons or 'none'}."


def _card(
    source: _Source, kind: str, version: str, rows: Sequence[DatasetRow], left_out: Counter[str]
) -> str:
    counts = Counter(row.split for row in rows)
    return (
        f"# {kind}, version {version}\n\n{source.content} from one KOBO workspace: "
        f"{counts['train']} rows to train on and {counts['test']} to test on.\n{source.test}\n\n"
        f"{_omissions(source, left_out)}\nPersonal data is found by its shape, so names remain. "
        f"Imported {source.name.lower()} keep their source's terms.\n\n"
        "`ledger_rows.json` lists the rows behind it.\n"
    )


def _write(path: Path, files: dict[str, str]) -> None:
    path.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if text:
            (draft := path / f".{name}").write_text(text, encoding="utf-8")
            draft.replace(path / name)
