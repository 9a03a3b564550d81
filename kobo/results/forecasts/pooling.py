"""The table of the team's forecast for each question, and the tables of what its pool has learned."""

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.expectations import Suite
from kobo.results.forecasts.calibration import Calibrators
from kobo.results.forecasts.credibility_pool import POOL_FITS
from kobo.results.forecasts.near_copies import NEAR_COPIES
from kobo.results.forecasts.past_pools import pool_history
from kobo.results.forecasts.polls import arrange
from kobo.results.forecasts.pool_certificates import POOL_CERTIFICATES, certify_answers
from kobo.results.forecasts.stored_mixes import POOL_COEFFICIENTS, POOL_MIX, POOL_WEIGHTS, mix_tables
from kobo.results.table import Column, Highlights, Table

POOLED_FORECASTS = Table(
    "pooled_forecasts",
    "Each option's probability from all the calls on a question.",
    [
        Column("question", "str", "The question's id.", is_promised=True),
        Column("answer", "str", "One of its options.", is_promised=True),
        Column("probability", float, "The pooled chance that this option is the true one.", is_promised=True),
        Column("calls", int, "How many agents' calls were pooled."),
        Column("is_recalibrated", bool, "Whether the credibility pool's own recalibration was applied."),
        Column(
            "happened",
            float,
            "1 if the option turned out true and 0 if not. Empty while the question is open.",
        ),
        Column("is_chosen", bool, "Whether this option is the team's answer.", is_promised=True),
        Column(
            "is_answered",
            bool,
            "Whether the team's answer to the question was certified, and needed no person.",
            is_promised=True,
        ),
        Column("reason", "str", "Why the team's answer was or was not certified.", is_promised=True),
    ],
    checks=Suite(required=["question", "answer", "probability"], shares=["probability"]),
    highlights=Highlights(
        order="rowid desc",
        figures={"share answered": "avg(is_answered::int) filter (is_chosen)"},
        own_prose=["reason"],
    ),
)
POOL_TABLES = (
    POOLED_FORECASTS,
    NEAR_COPIES,
    POOL_FITS,
    POOL_CERTIFICATES,
    POOL_MIX,
    POOL_WEIGHTS,
    POOL_COEFFICIENTS,
)


def pool_tables(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    versions: pd.DataFrame,
    calibrators: Calibrators,
    scorer: Scorer,
) -> list[pd.DataFrame]:
    """Build POOL_TABLES, in their order."""
    poll, settings = arrange(calls, questions), scorer.settings
    if poll.calls.empty:
        return [table.frame([]) for table in POOL_TABLES]
    past, ballots = pool_history(poll, versions, calibrators, scorer), poll.ballots
    probability, asked = past.in_force(settings), ballots.option_question
    chosen = ballots.chosen(probability)
    certified = certify_answers(past, probability, chosen, versions, settings.abstention)
    forecasts = {
        "question": poll.questions["question"].array[asked],
        "answer": poll.labels,
        "probability": probability,
        "calls": ballots.voices.round()[asked],
        "is_recalibrated": past.is_recalibrated[asked],
        "happened": ballots.truth,
        "is_chosen": chosen[asked] == np.arange(len(asked)),
        "is_answered": certified.is_answered[asked],
        "reason": pd.array(certified.reasons, "str")[asked],
    }
    learned = mix_tables(past.mixes, settings.pooling)
    return [POOLED_FORECASTS.frame(forecasts), past.near_copies, past.pool_fits, certified.table, *learned]
