"""Turning graded calls into fine-tuning rows: right responses to learn from, and wrong ones to avoid.

Nothing is graded here. A response has its own sample's grade in `calls`, and not the mean in `graded_calls`.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, cycle, islice, zip_longest
from typing import Any

import pandas as pd

from kobo.records.personal_data import personal_data, redacted
from kobo.training.datasets import (
    TEST_SHARE,
    DatasetRow,
    assistant_message,
    near_duplicate_key,
    normalised_text,
)

SFT, DPO, UNPAIRED = "calls/sft", "calls/dpo", "calls/unpaired"
# Of right responses, wrong ones and pairs, so that a question that was tried often does not outweigh others.
MOST_FOR_A_QUESTION = 4
_CALL_KEY = ["question", "agent", "variant"]
CALL_COLUMNS = [*_CALL_KEY, "state", "grade", "probability", "is_doubtful", "resolved_at", "transcript_row"]
GRADED_CALL_COLUMNS = [*_CALL_KEY, "grade", "domain"]


@dataclass(frozen=True)
class _Response:
    question: str
    domain: str
    resolved_at: datetime
    prompt: str
    # What the prompt shares with its near-duplicates.
    family: str
    text: str
    is_right: bool
    # The mean grade of all this variant's samples on the question. A low one suggests a lucky guess.
    mean_grade: float
    ledger_row: int


def call_rows(
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    call_transcripts: pd.DataFrame,
    golden_inputs: Collection[str],
    review_rows: Iterable[DatasetRow],
) -> tuple[list[DatasetRow], Counter[str]]:
    """The rows of every dataset from calls, and a count of the calls that were left out for each reason.

    A prompt that is also in `review_rows` keeps its split, so that both can be trained on together.
    """
    golden, left_out = {near_duplicate_key(redacted(each)) for each in golden_inputs}, Counter[str]()
    responses = _right_or_wrong(_with_texts(calls, graded_calls, call_transcripts), left_out)
    responses = _fit_to_train_on(responses, golden, left_out)
    of_reviews = {near_duplicate_key(row.content["prompt"][0]["content"]): row.split for row in review_rows}
    rows: list[DatasetRow] = []
    for group, splits in _with_splits(_linked_groups(responses), of_reviews):
        if len(splits) > 1:
            left_out["linked to both splits of the reviews"] += len(group)
            continue
        for of_question in _grouped(group, "question"):
            own = [
                DatasetRow(kind, min(splits), content, behind)
                for kind, content, behind in _rows_of(of_question)
            ]
            if unused := len(of_question) - len({each for row in own for each in row.ledger_rows}):
                left_out["over the limit for one question"] += unused
            rows += own
    return rows, left_out


def _with_texts(
    calls: pd.DataFrame, graded_calls: pd.DataFrame, call_transcripts: pd.DataFrame
) -> pd.DataFrame:
    """Each graded sample that has a transcript, with the graded call that it was averaged into."""
    graded = calls.loc[(calls["state"] == "graded") & calls["transcript_row"].notna(), CALL_COLUMNS]
    means = graded_calls[GRADED_CALL_COLUMNS].rename(columns={"grade": "mean_grade"})
    return (
        graded.astype({"transcript_row": int})
        .merge(call_transcripts[["transcript_row", "prompt", "response"]])
        .merge(means, on=_CALL_KEY)
        .fillna({"domain": ""})
        .sort_values("transcript_row")
    )


def _right_or_wrong(samples: pd.DataFrame, left_out: Counter[str]) -> list[_Response]:
    # Masked and not left out, since one address in a prompt's template would take the whole log with it.
    prompts = {logged: redacted(normalised_text(logged)) for logged in samples["prompt"].unique()}
    families = {prompt: near_duplicate_key(prompt) for prompt in prompts.values()}
    responses = []
    for row in samples.to_dict("records"):
        prompt, text = prompts[row["prompt"]], normalised_text(row["response"])
        if not (prompt and text):
            left_out["an empty prompt or response"] += 1
        # Keeping the forecasts that fell on the side of the outcome would teach overconfidence.
        elif pd.notna(row["probability"]):
            left_out["a probability"] += 1
        elif row["grade"] not in (0, 1):
            left_out["partly right"] += 1
        elif row["is_doubtful"]:
            left_out["a doubtful grade"] += 1
        else:
            responses.append(
                _Response(
                    question=row["question"],
                    domain=row["domain"],
                    resolved_at=row["resolved_at"],
                    prompt=prompt,
                    family=families[prompt],
                    text=text,
                    is_right=row["grade"] == 1,
                    mean_grade=row["mean_grade"],
                    ledger_row=row["transcript_row"],
                )
            )
    return responses


def _fit_to_train_on(
    responses: Sequence[_Response], golden: Collection[str], left_out: Counter[str]
) -> list[_Response]:
    """The responses that pass every rule, with those of the steadiest variants first."""
    graded = {(each.prompt, each.text, each.is_right) for each in responses}
    kept: dict[tuple[str, str], _Response] = {}
    # Ties go by lot, so that the limit for a question does not favour the agent that was imported first.
    for each in sorted(
        responses, key=lambda each: (-each.mean_grade, _lot(each.prompt + each.text), each.question)
    ):
        key = each.prompt, each.text
        faults = {
            "a golden case": each.family in golden or near_duplicate_key(each.question) in golden,
            "personal data": bool(personal_data(each.text)),
            "graded both right and wrong": (*key, not each.is_right) in graded,
            "a duplicate": key in kept,
        }
        if fault := next((name for name, applies in faults.items() if applies), None):
            left_out[fault] += 1
        else:
            kept[key] = each
    return list(kept.values())


def _linked_groups(responses: Sequence[_Response]) -> list[list[_Response]]:
    """The groups that must stay in one split: responses linked by a question or a near-duplicate prompt."""
    from scipy.cluster.hierarchy import DisjointSet

    links = DisjointSet(each.question for each in responses)
    first_question: dict[str, str] = {}
    for each in responses:
        links.merge(each.question, first_question.setdefault(each.family, each.question))
    groups = defaultdict(list)
    for each in responses:
        groups[links[each.question]].append(each)
    return list(groups.values())


def _with_splits(
    groups: Iterable[list[_Response]], of_reviews: Mapping[str, str]
) -> Iterator[tuple[list[_Response], set[str]]]:
    """Each group with its split, or with both if the reviews have put its prompts in both."""
    # Each domain has its own share, or else the whole test would come from the log that was run last.
    by_domain = defaultdict(list)
    for group in groups:
        by_domain[min(each.domain for each in group)].append(group)
    for _, own in sorted(by_domain.items()):
        own.sort(
            key=lambda group: (
                max(each.resolved_at for each in group),
                min(_lot(each.family) for each in group),
            )
        )
        first_test = len(own) - int(TEST_SHARE * len(own))
        for place, group in enumerate(own):
            given = {of_reviews[each.family] for each in group if each.family in of_reviews}
            yield group, given or {"train" if place < first_test else "test"}


def _rows_of(responses: Sequence[_Response]) -> Iterator[tuple[str, dict[str, Any], tuple[int, ...]]]:
    """The kind, content and source ledger rows of each dataset row that one question gives."""
    for is_right in (True, False):
        for each in [each for each in responses if each.is_right == is_right][:MOST_FOR_A_QUESTION]:
            content = _asked(each) | {"completion": assistant_message(each.text)}
            if is_right:
                yield SFT, content | {"weight": round(each.mean_grade, 3)}, (each.ledger_row,)
            yield UNPAIRED, content | {"label": is_right}, (each.ledger_row,)
    # Variants may word a question differently, and a pair needs one prompt. The prompts take turns.
    in_turn = chain.from_iterable(zip_longest(*map(_pairs, _grouped(responses, "prompt"))))
    for right, wrong in islice(filter(None, in_turn), MOST_FOR_A_QUESTION):
        pair = {"chosen": assistant_message(right.text), "rejected": assistant_message(wrong.text)}
        yield DPO, _asked(right) | pair, (right.ledger_row, wrong.ledger_row)


def _pairs(responses: Sequence[_Response]) -> Iterator[tuple[_Response, _Response]]:
    """The fewest pairs that use every response. There are none unless some are right and some wrong."""
    right, wrong = ([each for each in responses if each.is_right == side] for side in (True, False))
    return islice(zip(cycle(right), cycle(wrong)), max(len(right), len(wrong)))


def _grouped(responses: Iterable[_Response], field: str) -> list[list[_Response]]:
    groups = defaultdict(list)
    for each in responses:
        groups[getattr(each, field)].append(each)
    return list(groups.values())


def _asked(response: _Response) -> dict[str, Any]:
    return {"prompt": [{"role": "user", "content": response.prompt}]}


def _lot(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
