"""Writing each dataset to a folder named by its content hash, with its card and its source ledger rows."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.evals.golden_cases import all_cases
from kobo.ledger.store import Ledger
from kobo.oversight.reviewed_drafts import read_examples
from kobo.records.ledger_schema import TASK
from kobo.results.expectations import Suite, check_frame
from kobo.training.datasets import DatasetRow, dataset_rows, near_duplicate_key
from kobo.training.tables import FINETUNE_DATASETS, TRAINING_TRIGGERS

_SUITE = Suite(unique=["content"], required=["prompt", "answer"], one_of={"is_in_both_splits": ["False"]})
# For each kind of training, what is counted and how many are needed before it is worth doing.
_TRIGGERS = {
    "dpo": ("preference pairs", 500),
    "persona": ("finished tasks", 200),
    "router": ("reviewed routes", 50),
}


def write_datasets(folder: Folder, ledger: Ledger, say: Callable[[str], None] | None = None) -> pd.DataFrame:
    """Write every dataset to the workspace's exports, and return a table of the files."""
    with ledger.read() as reader:
        examples = read_examples(reader)
        rows, left_out = dataset_rows(examples, [case.input for case in all_cases(folder, reader)])
    if say and left_out:
        say(_omissions(left_out))
    listed = []
    for kind in sorted({row.kind for row in rows}):
        own = list({json.dumps(row.content): row for row in rows if row.kind == kind}.values())
        files = {
            f"{split}.jsonl": _lines([row.content for row in own if row.split == split])
            for split in ("train", "test")
        }
        version = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:12]
        path = folder.exports / re.sub(r"[^\w-]", "-", kind)[:80] / version
        _check(kind, own)
        if kind != "unpaired":
            files |= {
                f"openai_{split}.jsonl": _lines(
                    [_for_openai(row.content) for row in own if row.split == split]
                )
                for split in ("train", "test")
            }
        behind = json.dumps(sorted({each for row in rows if row.kind == kind for each in row.ledger_rows}))
        # The list of rows goes first, since an erasure finds a dataset by it.
        _write(path, {"ledger_rows.json": behind, **files, "README.md": _card(kind, version, own, left_out)})
        listed += [
            (kind, version, split, str(path / f"{split}.jsonl"), count)
            for split, count in Counter(row.split for row in own).items()
        ]
    return FINETUNE_DATASETS.frame(listed)


def training_triggers(datasets: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """A table of how much data each kind of training has, and how much more it needs."""
    with ledger.read() as reader:
        have = datasets.groupby("kind")["rows"].sum().to_dict() | {
            "persona": sum(each["status"] == "done" for each in reader.current(TASK))
        }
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


def _omissions(left_out: Counter[str]) -> str:
    reasons = ", ".join(f"{why} ({count})" for why, count in sorted(left_out.items()))
    return f"Reviews left out of all datasets: {reasons or 'none'}."


def _card(kind: str, version: str, rows: Sequence[DatasetRow], left_out: Counter[str]) -> str:
    counts = Counter(row.split for row in rows)
    return (
        f"# {kind}, version {version}\n\nDrafts and reviewers' verdicts from one KOBO workspace: "
        f"{counts['train']} rows to train on "
        f"and {counts['test']} to test on.\nThe test holds the most recently reviewed prompts, and "
        "no prompt or near-duplicate of one is in both.\n\n"
        f"{_omissions(left_out)}\nPersonal data is found by its shape, so "
        "names remain. Imported reviews keep "
        "their source's terms.\n\n`ledger_rows.json` lists the rows behind it.\n"
    )


def _write(path: Path, files: dict[str, str]) -> None:
    path.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if text:
            (draft := path / f".{name}").write_text(text, encoding="utf-8")
            draft.replace(path / name)
