"""The figures in the ledger's tasks, drafts, reviews, councils and model calls, without their texts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from kobo.agents.council.minutes import Minutes
from kobo.agents.messages import Output
from kobo.agents.tasks.running import Work
from kobo.evals.tables import WORK_OBSERVATIONS
from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import COUNCIL, DRAFT, MODEL_CALL, REVIEW, TASK
from kobo.records.limits import MAX_AMOUNT


def read_observations(reader: Reader) -> pd.DataFrame:
    rows = pd.DataFrame(_observations(reader), columns=WORK_OBSERVATIONS.column_names)
    moments = pd.to_datetime(rows["moment"], utc=True, format="ISO8601").dt.tz_localize(None)
    return WORK_OBSERVATIONS.frame(rows.assign(moment=moments))


def count_finished_tasks(work_observations: pd.DataFrame) -> int:
    return int(work_observations["value"][work_observations["metric"] == "task_completion"].sum())


def _observations(reader: Reader) -> Iterator[tuple[str, str, Any, float]]:
    """Yield (metric, agent, moment, value). The agent is empty where only the team has the metric."""
    tasks = {each["task"]: each for each in reader.current(TASK) if "agent" in each}
    for draft in reader.current(DRAFT):
        work, task = Work.model_validate(draft["work"]), tasks[draft["task"]]
        yield "task_cost_usd", task["agent"], task["drafted_at"], work.cost_usd
        yield "task_seconds_p95", task["agent"], task["drafted_at"], work.seconds
        for part in work.parts:
            yield from _grounding_observations(
                part.subtask.agent, task["drafted_at"], part.output, part.output.answer
            )
    for task in (each for each in tasks.values() if "settled_at" in each):
        yield "task_completion", task["agent"], task["settled_at"], task["status"] == "done"
    for review in reader.current(REVIEW, reader.subjects_with(REVIEW, "task")):
        yield "first_draft_approval", review["agent"], review["reviewed_at"], review["verdict"] == "approved"
        if review.get("edit_seconds", np.inf) <= MAX_AMOUNT:
            yield "edit_seconds_median", review["agent"], review["reviewed_at"], review["edit_seconds"]
    for minutes in (Minutes.model_validate(each["minutes"]) for each in reader.current(COUNCIL)):
        yield "council_cost_usd", "", minutes.held_at, minutes.cost_usd
        yield "council_seconds_p95", "", minutes.held_at, minutes.seconds
        for position in minutes.positions:
            if position.output and not position.round:
                yield "abstention_rate", position.member, minutes.held_at, position.status == "abstained"
                yield from _grounding_observations(
                    position.member, minutes.held_at, position.output, position.output.reasoning
                )
    for call in reader.current(MODEL_CALL):
        if call["status"] in ("ok", "unreadable", "cut_off"):
            kind, _, name = call["run"].partition(":")
            agent = (
                call["step"].partition(":")[2].partition(" ")[0]
                if kind == "council"
                else tasks.get(name, {}).get("agent", "")
            )
            yield "format_compliance", agent, call["at"], call["status"] == "ok"


def _grounding_observations(
    agent: str, moment: Any, output: Output, text: str
) -> Iterator[tuple[str, str, Any, float]]:
    if claims := len(output.claims) + len(output.assumptions):
        yield "grounding_rate", agent, moment, len(output.verified) / claims
    # A claim that failed its check is an assumption that its author did not label.
    words = len(" ".join([text, *(claim.text for claim in output.claims)]).split())
    yield (
        "assumption_density",
        agent,
        moment,
        100 * (len(output.claims) - len(output.verified)) / max(words, 1),
    )
