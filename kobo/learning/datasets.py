"""Fine-tuning rows from what reviewers taught, cleaned and split so that nothing leaks."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kobo.ingest.personal import personal_data
from kobo.learning.examples import APPROVALS, Example
from kobo.memory.words import words_of
from kobo.scoring.edits import edit_distance

_TEST_SHARE = 0.2
_APPROVED_WEIGHT, _LIGHTLY_EDITED_WEIGHT, _LIGHT_EDIT = 1.5, 1.0, 0.1


@dataclass(frozen=True)
class Row:
    kind: str
    split: str
    # In TRL's conversational format.
    content: dict[str, Any]
    ledger_rows: tuple[int, ...]


def same_words(text: str) -> str:
    return " ".join(words_of(text)) or text


def dataset_rows(
    examples: Sequence[Example], golden_inputs: Collection[str]
) -> tuple[list[Row], Counter[str]]:
    """The rows, and how many examples were left out for each reason."""
    golden, left_out = set(map(same_words, golden_inputs)), Counter[str]()
    by_prompt: dict[str, list[Example]] = defaultdict(list)
    seen = set()
    for each in examples:
        key = (same_words(each.prompt), same_words(each.draft), same_words(each.final))
        faults = {
            "found wrong later": each.was_found_wrong,
            "drawn from a private document": each.cites_private,
            "a golden case": key[0] in golden,
            "personal data": bool(personal_data("\n".join([each.prompt, each.draft, each.final]))),
            "a duplicate": key in seen,
        }
        if fault := next((name for name, applies in faults.items() if applies), None):
            left_out[fault] += 1
        else:
            seen.add(key)
            by_prompt[key[0]].append(each)
    # By a prompt's last review, so that nothing trained on is later than the test's end. Its hash
    # breaks ties.
    order = sorted(
        by_prompt,
        key=lambda prompt: (
            max(each.reviewed_at for each in by_prompt[prompt]),
            hashlib.sha256(prompt.encode()).digest(),
        ),
    )
    first_test, rows, trained = len(order) - int(_TEST_SHARE * len(order)), [], set()
    for place, prompt in enumerate(order):
        texts = {same_words(text) for each in by_prompt[prompt] for text in (each.draft, each.final) if text}
        if place < first_test:
            trained |= texts
        elif texts & trained:
            left_out["a test answer that is also trained on"] += len(by_prompt[prompt])
            continue
        rows += [
            Row(kind, "train" if place < first_test else "test", content, behind)
            for kind, content, behind in _rows_of(by_prompt[prompt])
        ]
    return rows, left_out


def _rows_of(group: list[Example]) -> Iterator[tuple[str, dict[str, Any], tuple[int, ...]]]:
    """For all the reviews of one prompt."""
    prompt = {"prompt": [{"role": "user", "content": group[0].prompt}]}
    accepted = [each for each in group if each.final]
    for each in group:
        is_changed = each.final.split() != each.draft.split()
        twin = (
            each
            if each.final
            else next(
                (other for other in reversed(accepted) if other.final.split() != each.draft.split()), None
            )
        )
        if each.verdict in APPROVALS and each.final and edit_distance(each.draft, each.final) < _LIGHT_EDIT:
            content = prompt | {
                "completion": _said(each.final),
                "weight": _LIGHTLY_EDITED_WEIGHT if is_changed else _APPROVED_WEIGHT,
            }
            yield from (("sft", content, each.rows), (f"persona/{each.agent}", content, each.rows))
        if is_changed and twin:
            yield (
                "dpo",
                prompt | {"chosen": _said(twin.final), "rejected": _said(each.draft)},
                (*each.rows, *twin.rows),
            )
        elif not is_changed or each.verdict not in APPROVALS:
            # A trainer of unpaired preferences needs both labels.
            yield "unpaired", prompt | {"completion": _said(each.draft), "label": not is_changed}, each.rows
        if each.work and each.verdict in APPROVALS[:2]:
            yield (
                "router",
                prompt
                | {"completion": _said(each.work.route.model_dump_json(include={"task_type", "tier"}))},
                each.rows,
            )


def _said(text: str) -> list[dict[str, str]]:
    return [{"role": "assistant", "content": text}]
