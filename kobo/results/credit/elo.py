"""The table of Elo ratings, one for each variant of each agent."""

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.credit.attributions import SKILL
from kobo.results.credit.games import play_skill
from kobo.results.credit.number_games import play_numbers, with_losses
from kobo.results.expectations import Suite
from kobo.results.grouping import Coded, coded, rows_by
from kobo.results.numbers.forecasts import is_number
from kobo.results.positions import positions
from kobo.results.table import Column, Highlights, Table
from kobo.results.variants import has_siblings
from kobo.scoring.credit.elo import play_rounds, scores_from_credit

ELO_RATINGS = Table(
    "elo_ratings",
    "An Elo rating for each variant of each agent.",
    [
        Column("agent", "str", "The agent's name.", is_promised=True),
        Column("variant", "str", "Its prompt or model version, if it has one.", is_promised=True),
        Column("rating", float, "The Elo rating after the latest question.", is_promised=True),
        Column("n", int, "How many questions it answered beside at least one rival."),
    ],
    checks=Suite(required=["agent", "rating"], finite=["rating"], counts=["n"]),
    highlights=Highlights(
        order="rating desc", figure_by_row=("'rating of ' || concat_ws('@', agent, variant)", "rating")
    ),
)


def elo_ratings(
    graded_calls: pd.DataFrame,
    every_call: pd.DataFrame,
    shapley_attributions: pd.DataFrame,
    questions: pd.DataFrame,
    scorer: Scorer,
) -> pd.DataFrame:
    """Build `elo_ratings`. Each question is a round, played in the order in which they resolved."""
    credit = shapley_attributions.loc[shapley_attributions["game"] == SKILL, ["question", "agent", "value"]]
    settings, columns = scorer.settings, ["question", "agent", "variant", "made_at", "resolved_at", "grade"]
    is_crowded = graded_calls["question"].isin(graded_calls.loc[has_siblings(graded_calls), "question"])
    calls = graded_calls.loc[~is_crowded, columns].merge(credit)
    if is_crowded.any():
        played = _variants_as_players(graded_calls[is_crowded], every_call, questions, scorer)
        calls = pd.concat([calls, played[[*columns, "value"]]], ignore_index=True)
    by_player = calls.groupby(["agent", "variant"], dropna=False)
    players = by_player.size().index.to_frame(index=False)
    by_question = calls.groupby("question")
    question = by_question.ngroup().to_numpy()
    order = np.lexsort(
        (question, by_question["made_at"].transform("min"), by_question["resolved_at"].transform("max"))
    )
    rows = order[np.bincount(question)[question[order]] > 1]
    rounds, player = pd.factorize(question[rows])[0], by_player.ngroup().to_numpy()[rows]
    if settings.elo.use_shapley_attribution:
        teams = coded(players["agent"].map(scorer.team_of)).at(player)
        scores = _scores_within_teams(rounds, calls["value"].to_numpy()[rows], teams)
    else:
        scores = calls["grade"].to_numpy()[rows]
    table = players.assign(
        rating=play_rounds(rounds, player, scores, len(players), settings.elo),
        n=np.bincount(player, minlength=len(players)),
    )
    return ELO_RATINGS.frame(table).sort_values("rating", ascending=False, kind="stable", ignore_index=True)


def _scores_within_teams(rounds: np.ndarray, credit: np.ndarray, teams: Coded) -> np.ndarray:
    """Each row's actual score. A lead is large or small by its own team's usual lead, and no other's."""
    scores = np.empty(len(rounds))
    for rows in rows_by(teams).values():
        scores[rows] = scores_from_credit(pd.factorize(rounds[rows])[0], credit[rows])
    return scores


def _variants_as_players(
    graded_calls: pd.DataFrame, every_call: pd.DataFrame, questions: pd.DataFrame, scorer: Scorer
) -> pd.DataFrame:
    """Play the `skill` game again with each variant as an equal player, since stored credit is by agent."""
    calls = positions(graded_calls, questions, scorer)
    calls = calls.assign(member=calls.groupby(["agent", "variant"], dropna=False).ngroup(), account=0)
    calls = calls.assign(weight=1 / calls.groupby("place")["place"].transform("size"))
    on_number = is_number(questions)[calls["place"]]
    choices = calls[~on_number]
    numbers = with_losses(calls[on_number], every_call, questions, ["question", "agent", "variant"])
    return pd.concat(
        [
            choices.assign(value=play_skill(choices, choices["weight"].to_numpy(), questions).values),
            numbers.assign(value=play_numbers(numbers, numbers["weight"].to_numpy()).values),
        ]
    )
