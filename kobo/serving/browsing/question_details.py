"""One question: who said what, what the team made of it, how it turned out and who earned that."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kobo.base.errors import KoboError
from kobo.ledger.reading import Reader
from kobo.recording.question_aliases import stored_id
from kobo.recording.rules import is_pending
from kobo.recording.stored_calls import QuestionRecords, nearest_question, records_of
from kobo.records.answer_matching import DIRECTIONS, NO, YES, as_choice
from kobo.records.ledger_schema import DECISION
from kobo.records.question_ids import aliases_of
from kobo.records.question_kinds import is_pooled_by_direction, kind_of
from kobo.records.typed_records import Fields
from kobo.serving.browsing.call_index import CallIndex
from kobo.serving.browsing.question_list import QuestionList
from kobo.serving.published import Published

Row = dict[str, Any]


@dataclass(frozen=True)
class StoredQuestion:
    """What the ledger holds of a question now."""

    id: str
    records: QuestionRecords
    decision: Fields | None

    @property
    def kind(self) -> str:
        return kind_of(self.records.about)

    @property
    def outcome(self) -> Fields | None:
        """The record of its outcome, unless it has none or that was taken back."""
        standing = (each for each in self.records.outcomes if not is_pending(each, self.records.about))
        return next((each for each in standing if "outcome" in each), None)

    @property
    def known_answers(self) -> list[str]:
        """Its options, or else one spelling of each answer that was given, the commonest first."""
        about, calls = self.records.about, self.records.calls.values()
        if "options" in about or self.kind == "number":
            return list(about.get("options", ()))
        said = [
            word for call in calls for word in (call.get("answer"), *call.get("probabilities", ())) if word
        ]
        if is_pooled_by_direction(about, said):
            return list(DIRECTIONS)
        spelled = {as_choice(word): word for word in said}
        if any("probability" in call for call in calls) or {YES, NO} & spelled.keys():
            spelled = {YES: YES, NO: NO} | spelled
        counts = Counter(map(as_choice, said))
        return [spelled[choice] for choice in sorted(spelled, key=lambda choice: -counts[choice])]

    def is_known_answer(self, word: str) -> bool:
        is_market = self.known_answers == list(DIRECTIONS)
        return as_choice(word, is_market) in {as_choice(each, is_market) for each in self.known_answers}


def stored_question(reader: Reader, question: str) -> StoredQuestion:
    name = stored_id(reader, question)
    records = records_of(reader, name)
    decision = next(iter(reader.current(DECISION, aliases_of(name))), None)
    if not (records.about or records.calls or records.outcomes or decision):
        raise KoboError(f"There is no question {question!r}.{nearest_question(reader, question)}")
    return StoredQuestion(name, records, decision)


@dataclass(frozen=True)
class QuestionResults:
    """What the results say of a question."""

    # Its row of the `QuestionList`.
    row: Row
    # Its calls, those that count and earned most first. `credit` and `pnl_credit` are the agent's.
    calls: pd.DataFrame
    # The team's answer from what was known then: each option's chance, the likeliest first, or quantiles.
    chances: list[tuple[str, float]]
    is_answered: bool
    quantiles: dict[float, float]
    # Its row of decision_outcomes.
    result: Row | None
    # Whether credit and the team's answer are left out, because it has changed since they were worked out.
    awaits_refresh: bool


def question_results(published: Published, question: str) -> QuestionResults | None:
    listed, index, snapshot = published.once(QuestionList), published.once(CallIndex), published.snapshot
    if (place := listed.place_of([question, *aliases_of(question)])) is None:
        return None
    (row,) = listed.rows.iloc[[place]].to_dict("records")
    awaits_refresh = not snapshot.is_whole and row["question"] in snapshot.regraded_questions

    def rows_of(table: str) -> list[Row]:
        if awaits_refresh or row["is_open"] or table not in snapshot.files:
            return []
        return snapshot.table(table, question=row["question"]).to_dict("records")

    calls, shares = (
        index.calls_at(np.flatnonzero(index.calls.places == place)),
        rows_of("shapley_attributions"),
    )
    # An agent's credit is for all its calls on the question, so it stands beside the first that counts.
    is_first = (calls["state"] == "graded") & ~calls.duplicated(["agent", "state"])
    for column, game in (("credit", "skill"), ("pnl_credit", "threshold")):
        values = {each["agent"]: each["value"] for each in shares if each["game"] == game}
        calls[column] = calls["agent"].map(values).astype(float).where(is_first)
    calls = calls.assign(counts=calls["state"].isin(("graded", "open")))
    pooled = sorted(rows_of("pooled_forecasts"), key=lambda each: -each["probability"])
    return QuestionResults(
        row,
        calls.sort_values(["counts", "credit", "grade", "agent"], ascending=[False, False, False, True]),
        [(each["answer"], each["probability"]) for each in pooled],
        any(each["is_answered"] for each in pooled),
        {each["level"]: each["value"] for each in rows_of("pooled_estimates")},
        next(iter(rows_of("decision_outcomes")), None),
        awaits_refresh,
    )


def with_transcripts(reader: Reader, calls: pd.DataFrame) -> list[Row]:
    """The calls, each with the `prompt` and `response` that the ledger has for it."""
    stored = {row.id: row.fields for row in reader.rows_with_ids(map(int, calls["transcript_row"].dropna()))}
    return [
        call | {name: stored.get(call["transcript_row"], {}).get(name) for name in ("prompt", "response")}
        for call in calls.to_dict("records")
    ]
