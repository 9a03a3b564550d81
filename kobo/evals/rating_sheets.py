"""Sheets for a person to fill in: scores on the rubric, or blind choices between two systems."""

import hashlib
import json
import random
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.reading import Reader
from kobo.oversight.reviewed_drafts import read_examples
from kobo.records.ledger_schema import DRAFT, TASK
from kobo.scoring.intervals import wilson_interval, z_score

RUBRIC = ("relevance", "accuracy", "actionability", "format")


def rubric_sheet(reader: Reader, count: int) -> pd.DataFrame:
    """A random sample of up to `count` drafts, with an empty column for each part of the rubric."""
    drafts = {each.task: (each.prompt, each.draft) for each in read_examples(reader)}
    goals = {each["task"]: each["goal"] for each in reader.current(TASK)}
    drafts |= {each["task"]: (goals[each["task"]], each["work"]["text"]) for each in reader.current(DRAFT)}
    if not drafts:
        raise KoboError("There are no drafts to score yet.")
    rows = [(task, *drafts[task]) for task in random.sample(list(drafts), min(count, len(drafts)))]
    return pd.DataFrame(rows, columns=["task", "goal", "draft"]).assign(**dict.fromkeys(RUBRIC, ""))


def blind_sheet(folder: Folder, results: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The first two systems' outputs side by side, in random order and without their names.

    The key that says which system wrote which is added to a file in the workspace.
    """
    rows, key = [], {}
    for place, case in enumerate(next(iter(results.values())).itertuples()):
        names = random.sample(list(results)[:2], 2)
        pair = "pair-" + hashlib.sha256(repr((case.case, random.random())).encode()).hexdigest()[:10]
        key[pair] = names
        rows.append((pair, case.input, *(results[name]["output"].iloc[place] for name in names), ""))
    with (folder.root / "blind_key.jsonl").open("a", encoding="utf-8") as file:
        file.write(json.dumps(key) + "\n")
    return pd.DataFrame(rows, columns=["pair", "input", "A", "B", "better"])


def _read_key(folder: Folder, pairs: set[str]) -> dict[str, list[str]]:
    """The two systems behind each pair. A damaged line of the key matters only if `pairs` needs it."""
    path, key = folder.root / "blind_key.jsonl", {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):
            key.update(json.loads(line))
    if pairs - key.keys():
        raise KoboError(
            f"{path} does not say which system wrote these pairs. If the sheet is from this workspace, "
            "copy that file out of a backup, or write a new sheet with `kobo eval --blind`."
        )
    return key


def read_sheet(folder: Folder, path: Path) -> pd.DataFrame:
    """Sum up a filled-in sheet: the mean of each rubric score, or how often each system was preferred."""
    try:
        sheet = pd.read_csv(path, dtype=str, sep=None, engine="python", encoding="utf-8-sig")
        if "better" not in sheet:
            scores = sheet[list(RUBRIC)].astype(float)
            if not (scores.isna() | scores.isin(range(1, 6))).all().all():
                raise ValueError("a score is a whole number from 1 to 5")
            mean, reach = scores.mean(), z_score(0.95) * scores.sem()
            return pd.DataFrame(
                {"value": mean, "low": mean - reach, "high": mean + reach, "n": scores.count()}
            ).reset_index(names="measure")
        chosen = sheet.dropna(subset="better")
        key = _read_key(folder, set(chosen["pair"]))
        winners = pd.Series(
            [
                key[pair][["A", "B"].index(side.strip().upper())]
                for pair, side in zip(chosen["pair"], chosen["better"], strict=True)
            ]
        )
    except KoboError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise KoboError(
            f"{path} is not a sheet from `kobo eval`, filled in with A or B or with scores: {error}"
        ) from None
    shares = winners.value_counts(normalize=True)
    low, high = wilson_interval(shares.to_numpy(), len(winners))
    return pd.DataFrame(
        {
            "measure": [f"{name} preferred" for name in shares.index],
            "value": shares.to_numpy(),
            "low": low,
            "high": high,
            "n": len(winners),
        }
    )
