"""The table of each agent's autonomy on each type of task."""

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.credibility.autonomy import SEVERITIES, VERDICT_VALUES, autonomy
from kobo.scoring.running_sums import MOMENT
from kobo.settings import Settings

CRITIC, CRITIQUE = "critic", "critique"

AUTONOMY_SCORES = Table(
    "autonomy_scores",
    "Each agent's record with reviewers on each type of task, and the tier that it has earned.",
    [
        Column("agent", "str", "The agent's name.", is_promised=True),
        Column("task_type", "str", "The type of task.", is_promised=True),
        Column(
            "score",
            float,
            "The mean of its reviews, from 1 for approved to -0.5 for rejected, in which recent reviews "
            "count more. A penalty for errors found after approval is subtracted.",
            is_promised=True,
        ),
        Column("low", float, "The lower bound on its approval rate.", is_promised=True),
        Column("n", int, "How many reviews it has had."),
        Column("debt", float, "The penalty that is left from errors found after approval."),
        Column(
            "tier", "str", "How far it may act alone: human_gate, notify, auto or full.", is_promised=True
        ),
    ],
    key=["agent", "task_type"],
    checks=Suite(required=["score", "tier"], shares=["low"]),
    highlights=Highlights(
        order="score desc", figure_by_row=("'autonomy of ' || agent || ' in ' || task_type", "score")
    ),
)


def autonomy_scores(review_versions: pd.DataFrame, errors: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A row for each agent and type of task that has a review or an error found after approval."""
    reviews = review_versions[review_versions["counts_until"].isna()]
    reviews = reviews.assign(value=reviews["verdict"].map(VERDICT_VALUES))
    errors = errors.sort_values("row_id").drop_duplicates("task", keep="last")
    # The critic is scored only on work that a person found wrong, so leniency earns it nothing.
    wrong = pd.concat([reviews[reviews["value"] <= 0], errors.rename(columns={"found_at": "reviewed_at"})])
    wrong = wrong.dropna(subset="was_flagged")
    catches = wrong.assign(agent=CRITIC, task_type=CRITIQUE, value=wrong["was_flagged"].astype(float))
    judged = pd.concat([reviews, catches])
    reviews_of, errors_of = (each.groupby(["agent", "task_type"]).indices for each in (judged, errors))
    rows = []
    for key in sorted(reviews_of.keys() | errors_of.keys()):
        own, found = judged.iloc[reviews_of.get(key, [])], errors.iloc[errors_of.get(key, [])]
        severities = np.array([SEVERITIES[each] for each in found["severity"]], float)
        result = autonomy(
            own["reviewed_at"].to_numpy(MOMENT),
            own["value"].to_numpy(float),
            found["found_at"].to_numpy(MOMENT),
            severities,
            settings.autonomy,
        )
        rows.append({"agent": key[0], "task_type": key[1], **vars(result)})
    return AUTONOMY_SCORES.frame(rows)
