"""Turning reviewed drafts into fine-tuning rows, cleaned and split so that no test row is trained on."""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kobo.memory.keywords import words_of
from kobo.oversight.reviewed_drafts import APPROVALS, Example
from kobo.records.personal_data import personal_data
from kobo.scoring.draft_edits import edit_distance

TEST_SHARE = 0.2
_APPROVED_WEIGHT, _LIGHTLY_EDITED_WEIGHT, _LIGHT_EDIT = 1.5, 1.0, 0.1


@dataclass(frozen=True)
class DatasetRow:
    kind: str
    split: str
    # In TRL's conversational format.
    content: dict[str, Any]
    ledger_rows: tuple[int, ...]


def near_duplicate_key(text: str) -> str:
    """A key that near-duplicate texts share.

    "2+3" and "2*3" share one too, so it is used to prevent leaks and never to merge examples.
    """
    return " ".join(words_of(text)) or text


def normalised_text(text: str) -> str:
    """Normalise only invisible differences, since case, signs and indentation can all change an answer."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").rstrip()


def dataset_rows(
    examples: Sequence[Example], golden_inputs: Collection[str]
) -> tuple[list[DatasetRow], Counter[str]]:
    """The rows of every dataset, and a count of the examples that were left out for each reason."""
    golden, left_out = set(map(near_duplicate_key, golden_inputs)), Counter[str]()
    examples = list(map(_normalised, examples))
    disputed = _disputed(examples)
    # Near-duplicate prompts go to one split together.
    families: dict[str, list[Example]] = defaultdict(list)
    seen = set()
    for each in examples:
        key, family = (each.prompt, each.draft, each.final), near_duplicate_key(each.prompt)
        faults = {
            "found wrong later": each.was_found_wrong,
            "drawn from a private document": each.cites_private,
            "a golden case": family in golden,
            "personal data": bool(personal_data("\n".join(key))),
            "judged both good and bad": not any(_undisputed(each, disputed)),
            "a duplicate": key in seen,
        }
        if fault := next((name for name, applies in faults.items() if applies), None):
            left_out[fault] += 1
        else:
            seen.add(key)
            families[family].append(each)
    # Families are ordered by their last review, so the test split holds the latest. A hash breaks ties.
    order = sorted(
        families,
        key=lambda family: (
            max(each.reviewed_at for each in families[family]),
            hashlib.sha256(family.encode()).digest(),
        ),
    )
    first_test, rows, trained = len(order) - int(TEST_SHARE * len(order)), [], set()
    for place, family in enumerate(order):
        texts = {
            near_duplicate_key(text) for each in families[family] for text in (each.draft, each.final) if text
        }
        if place < first_test:
            trained |= texts
        elif texts & trained:
            left_out["a test answer that is also trained on"] += len(families[family])
            continue
        by_prompt: dict[str, list[Example]] = defaultdict(list)
        for each in families[family]:
            by_prompt[each.prompt].append(each)
        rows += [
            DatasetRow(kind, "train" if place < first_test else "test", content, behind)
            for group in by_prompt.values()
            for kind, content, behind in _rows_of(group, disputed)
        ]
    return rows, left_out


def _normalised(example: Example) -> Example:
    prompt, draft, final = map(normalised_text, (example.prompt, example.draft, example.final))
    # A rejection whose final text is the unchanged draft has no accepted text.
    is_handed_back = example.verdict not in APPROVALS and final == draft
    return replace(example, prompt=prompt, draft=draft, final="" if is_handed_back else final)


def _faulted_draft(example: Example) -> str:
    """The draft if the reviewer rejected it or changed its words, and otherwise an empty string."""
    is_kept = example.verdict in APPROVALS and example.final.split() == example.draft.split()
    return "" if is_kept else example.draft


def _disputed(examples: Sequence[Example]) -> set[tuple[str, str]]:
    """The (prompt, text) pairs that one review accepts and another faults, as in the middle of a ranking."""
    bad = {(each.prompt, _faulted_draft(each)) for each in examples}
    bad |= {(each.prompt, each.final) for each in examples if each.was_found_wrong}
    return bad & {(each.prompt, each.final) for each in examples if each.final and not each.was_found_wrong}


def _undisputed(example: Example, disputed: Collection[tuple[str, str]]) -> tuple[str, str]:
    """The good text and the bad one that a review teaches. Either may be empty."""
    good, bad = (
        "" if (example.prompt, text) in disputed else text
        for text in (example.final, _faulted_draft(example))
    )
    return good, bad


def _rows_of(
    group: list[Example], disputed: Collection[tuple[str, str]]
) -> Iterator[tuple[str, dict[str, Any], tuple[int, ...]]]:
    """The kind, content and source ledger rows of each dataset row that one prompt's reviews give."""
    prompt = {"prompt": [{"role": "user", "content": group[0].prompt}]}
    last_accepted = next((each for each in reversed(group) if _undisputed(each, disputed)[0]), None)
    for each in group:
        good, bad = _undisputed(each, disputed)
        if good and each.verdict in APPROVALS and edit_distance(each.draft, good) < _LIGHT_EDIT:
            content = prompt | {
                "completion": assistant_message(good),
                "weight": _LIGHTLY_EDITED_WEIGHT if _faulted_draft(each) else _APPROVED_WEIGHT,
            }
            yield from (("sft", content, each.rows), (f"persona/{each.agent}", content, each.rows))
        if bad and (twin := each if good else last_accepted):
            yield (
                "dpo",
                prompt | {"chosen": assistant_message(twin.final), "rejected": assistant_message(bad)},
                (*each.rows, *twin.rows),
            )
        elif good or each.verdict not in APPROVALS:
            # A trainer of unpaired preferences needs both labels.
            yield (
                "unpaired",
                prompt | {"completion": assistant_message(good or bad), "label": bool(good)},
                each.rows,
            )
        if each.route and each.verdict in APPROVALS[:2]:
            yield "router", prompt | {"completion": assistant_message(each.route)}, each.rows


def assistant_message(text: str) -> list[dict[str, str]]:
    return [{"role": "assistant", "content": text}]
