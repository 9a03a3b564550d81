"""The tables of what routing would have done on each question: walk-forward, and with today's router."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.positions import places_of
from kobo.results.routing.logs import TeamLog
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN
from kobo.scoring.forecasts.timeline import NEVER
from kobo.scoring.routing.ranking import Attempts
from kobo.scoring.routing.replay import Replay
from kobo.scoring.running_sums import MOMENT

ROUTED_QUESTIONS = Table(
    "routed_questions",
    "Whom routing would have asked on each question, from what was known before it, and what came of that.",
    [
        Column("question", "str", "The question's id.", is_promised=True),
        Column(
            "asked", "str", "The agents that it would have asked, in order, as a JSON list.", is_promised=True
        ),
        Column(
            "answer",
            "str",
            "The answer that it would have given. Empty where calls have only grades.",
            is_promised=True,
        ),
        Column("cost_usd", float, "What their calls cost. Empty where none has a cost.", is_promised=True),
        Column("calls", int, "How many agents it would have asked."),
        Column("grade", float, "From 0 to 1, how right its answer was. Empty while the question is open."),
        Column("full_cost_usd", float, "What all the calls on the question cost."),
        Column("full_calls", int, "How many agents were in fact asked."),
        Column("full_grade", float, "How right their pool was. With only grades, the best agent so far."),
        Column("is_warm_up", bool, "Whether everyone was asked because too few outcomes were known."),
        Column("has_answers", bool, "Whether its calls have answers, and not only grades."),
        TEAM_COLUMN,
        Column("asked_at", MOMENT, "When its first call was made."),
        Column("context", "str", "Its dimensions and tags, as a JSON object."),
    ],
    key=["question"],
    checks=Suite(required=["asked"], shares=["grade", "full_grade"], ordered=[("calls", "full_calls")]),
    highlights=Highlights(
        order="asked_at desc, question", figures={"share of calls saved": "1 - sum(calls) / sum(full_calls)"}
    ),
)
ROUTER_REHEARSALS = replace(
    ROUTED_QUESTIONS,
    name="router_rehearsals",
    description="What today's router does with past questions that today's whole team was asked.",
    columns=[replace(column, is_promised=False) for column in ROUTED_QUESTIONS.columns],
)


def routed_rows(team: TeamLog, found: Replay, pooled_answers: pd.DataFrame) -> pd.DataFrame:
    """A team's rows. `pooled_answers` are the chosen rows of `pooled_forecasts`."""
    attempts, ballots, questions = team.log.attempts, team.log.ballots, team.questions
    if ballots:
        # Where everyone was asked, the answer is their pool's.
        pooled = pooled_answers.iloc[places_of(questions["question"], pooled_answers["question"])]
        has_stopped, full_grade = found.option >= 0, pooled["happened"].to_numpy(float)
        answer = np.where(has_stopped, team.options[found.option], pooled["answer"].to_numpy(object))
        grade = np.where(has_stopped, ballots.truth[found.option], full_grade)
    else:
        answer, is_settled = np.full(len(questions), None), team.timeline.place < NEVER
        # Where everyone was asked, the best agent's work is the one to use.
        is_used = np.where(found.is_full_round[attempts.question], found.is_best, found.rank == 0)
        grade, full_grade = (
            np.where(is_settled, attempts.grade[each], np.nan) for each in (is_used, found.is_best)
        )
    calls = attempts.by_question(found.is_bought).astype(int)
    columns = {
        "question": questions["question"].array,
        "asked": _asked(team, found, calls),
        "answer": answer,
        "cost_usd": _cost(attempts, found.is_bought),
        "calls": calls,
        "grade": grade,
        "full_cost_usd": _cost(attempts, np.ones(len(attempts.agent), bool)),
        "full_calls": attempts.sizes,
        "full_grade": full_grade,
        "is_warm_up": found.is_warm_up,
        "has_answers": ballots is not None,
        "team": team.team,
        "asked_at": questions["asked_at"].array,
        "context": questions["context"].array,
    }
    return ROUTED_QUESTIONS.frame(columns)


def _asked(team: TeamLog, found: Replay, calls: np.ndarray) -> list[str]:
    attempts = team.log.attempts
    quoted = np.array([json.dumps(agent, ensure_ascii=False) for agent in team.agents], object)
    in_turn = np.empty(len(attempts.agent), object)
    in_turn[attempts.first_row[attempts.question] + found.rank] = quoted[attempts.agent]
    names, spans = in_turn.tolist(), zip(attempts.first_row.tolist(), calls.tolist(), strict=True)
    return [f"[{', '.join(names[first : first + count])}]" for first, count in spans]


def _cost(attempts: Attempts, is_bought: np.ndarray) -> np.ndarray:
    has_cost = is_bought & ~np.isnan(attempts.cost_usd)
    total = attempts.by_question(np.where(has_cost, attempts.cost_usd, 0))
    return np.where(attempts.by_question(has_cost) > 0, total, np.nan)
