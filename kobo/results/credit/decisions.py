"""The table of the team's decisions and their pnl. Where none was recorded, its vote is a paper decision."""

import numpy as np
import pandas as pd

from kobo.records.answer_matching import CHOSEN_ONLY, NEUTRAL, NO, YES
from kobo.results.amounts import DECISION_AMOUNTS, without_too_large
from kobo.results.credibility.scorer import Scorer
from kobo.results.expectations import Suite
from kobo.results.majority_votes import MajorityVote
from kobo.results.positions import places_of, positions, sides_of
from kobo.results.table import Column, Highlights, Table
from kobo.results.variants import one_call_per_agent
from kobo.scoring.running_sums import MOMENT

DECISION_OUTCOMES = Table(
    "decision_outcomes",
    "What the team did, or on paper would have done, and its pnl.",
    [
        Column("question", "str", "The question's id.", is_promised=True),
        Column("action", "str", "What the team did, or the answer that won its vote.", is_promised=True),
        Column(
            "is_paper",
            bool,
            "True if no decision was recorded, in which case the action is the answer that won the team's "
            "vote.",
            is_promised=True,
        ),
        Column("pnl", float, "The profit or loss, once it is known.", is_promised=True),
        Column("pnl_unit", "str", "What the pnl is measured in: money, return or points."),
        Column("decided_at", MOMENT, "When the team decided. On paper, when the last call was made."),
        Column("resolved_at", MOMENT, "When the pnl became known.", is_promised=True),
        Column("choice", "str", "The action in the one spelling by which answers are matched."),
        Column("estimate", float, "The action on a number question, if it is a number."),
        Column("decided_by", "str", "Who decided."),
        Column("size", float, "The stake."),
        Column("weights", "str", "Each agent's weight in the decision, as a JSON object."),
        Column("risk", float, "From 0 to 1. The higher it is, the more support a decision needs."),
    ],
    key=["question"],
    checks=Suite(required=["question", "is_paper"], finite=["pnl"], shares=["risk"]),
    highlights=Highlights(
        order="resolved_at desc, question",
        figures={
            "recorded decisions": "count_if(not is_paper)",
            "paper decisions": "count_if(is_paper)",
            "total pnl in money": "sum(pnl) filter (pnl_unit = 'money')",
            "mean paper return": "avg(pnl) filter (is_paper and pnl_unit = 'return')",
        },
    ),
)


def decision_outcomes(
    graded_calls: pd.DataFrame, questions: pd.DataFrame, recorded_decisions: pd.DataFrame, scorer: Scorer
) -> pd.DataFrame:
    """Every recorded decision, and a paper one for each other question with graded answers and an outcome."""
    questions = without_too_large(questions, ("market_return",))
    recorded_decisions = without_too_large(recorded_decisions, DECISION_AMOUNTS)
    parts = [
        _recorded(recorded_decisions.reset_index(drop=True), questions),
        _on_paper(graded_calls, questions, recorded_decisions, scorer),
    ]
    table = pd.concat([DECISION_OUTCOMES.frame(part) for part in parts])
    return table.sort_values(["decided_at", "question"], ignore_index=True)


def _recorded(decisions: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """The recorded decisions, each with the first pnl that is known: money, a return, or points."""
    asked = questions.iloc[places_of(decisions["question"], questions["question"])].reset_index(drop=True)
    outcome = asked["outcome_choice"]
    # Staying out of a market that has settled earns nothing, which is still a result.
    is_flat = (decisions["choice"] == NEUTRAL) & decisions["market_return"].notna()
    signed_return = decisions["signed_return"].mask(is_flat, 0)
    has_worked = outcome.map({"worked": 1.0, "failed": -1.0}).mask(decisions["choice"].isin(CHOSEN_ONLY))
    points = has_worked.astype(float).fillna(_points(decisions["choice"], asked))
    points = points.fillna(2 * decisions["estimate_grade"] - 1)
    recorded_at = decisions["resolved_at"].fillna(asked["resolved_at"]).fillna(decisions["decided_at"])
    sources = [
        (decisions["pnl"], "money", recorded_at),
        (decisions["size"] * signed_return, "money", decisions["exited_at"]),
        (signed_return, "return", decisions["exited_at"]),
        # Points need a recorded outcome. One from prices covers the calls' window, not the decision's.
        (points.where(decisions["resolved_at"].notna()), "points", decisions["resolved_at"]),
    ]
    applies = [(pnl.notna() & (outcome != "void")).to_numpy() for pnl, _, _ in sources]
    return decisions.assign(
        is_paper=False,
        pnl=np.select(applies, [pnl.to_numpy(float) for pnl, _, _ in sources], np.nan),
        pnl_unit=np.select(applies, [np.array(unit, object) for _, unit, _ in sources], np.array(None)),
        resolved_at=np.select(
            applies, [at.to_numpy(MOMENT) for _, _, at in sources], np.array("NaT", MOMENT)
        ),
    )


def _on_paper(
    graded_calls: pd.DataFrame, questions: pd.DataFrame, recorded_decisions: pd.DataFrame, scorer: Scorer
) -> pd.DataFrame:
    """The winner of the vote on each settled question that has no recorded decision."""
    is_undecided = places_of(questions["question"], recorded_decisions["question"]) < 0
    calls = positions(one_call_per_agent(graded_calls), questions, scorer)
    last_call_at = calls.groupby("place")["made_at"].transform("max")
    winners = MajorityVote(calls, questions, scorer.settings.attribution).winners()
    has_outcome = questions["outcome_choice"].notna().to_numpy()
    winners = winners[(is_undecided & has_outcome)[calls["place"].to_numpy()[winners]]]
    chosen = calls.iloc[winners].reset_index(drop=True)
    asked = questions.iloc[chosen["place"]].reset_index(drop=True)
    signed_return = (chosen["side"] * asked["market_return"]).where(chosen["side"] != 0)
    is_shown_as_side = chosen["choice"].isin((YES, NO)) | (asked["symbol"].notna() & (chosen["side"] != 0))
    return pd.DataFrame(
        {
            "question": chosen["question"],
            "action": chosen["choice"].where(is_shown_as_side, chosen["answer"]).fillna(chosen["choice"]),
            "choice": chosen["choice"],
            "is_paper": True,
            "pnl": signed_return.fillna(_points(chosen["choice"], asked)),
            "pnl_unit": np.where(signed_return.notna(), "return", "points"),
            "decided_at": last_call_at.to_numpy(MOMENT)[winners],
            "resolved_at": asked["resolved_at"],
            "risk": 0.0,
        }
    ).dropna(subset="pnl")


def _points(choice: pd.Series, asked: pd.DataFrame) -> pd.Series:
    """Score 1 for the right answer and -1 for a wrong one. In a market, no side or no move scores 0."""
    outcome = asked["outcome_choice"]
    side, outcome_side = sides_of(choice), sides_of(outcome)
    is_right = (choice == outcome) | (side * outcome_side > 0)
    is_flat = ((choice == NEUTRAL) & (outcome_side != 0)) | ((outcome == NEUTRAL) & (side != 0))
    is_flat &= ~(asked["option_count"].astype(float) > 2)
    is_unseen = outcome.isna() | (outcome.isin(CHOSEN_ONLY) & (side == 0))
    return pd.Series(np.select([is_unseen, is_right, is_flat], [np.nan, 1, 0], -1), choice.index)
