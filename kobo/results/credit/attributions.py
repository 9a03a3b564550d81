"""The tables of Shapley credit: for each question, for each agent, and for each pair of agents."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kobo.records.field_rules import UNATTRIBUTED
from kobo.results.credibility.scorer import Scorer
from kobo.results.credit.games import (
    GameResult,
    decision_players,
    play_decisions,
    play_skill,
    team_weights,
)
from kobo.results.credit.number_games import play_numbers, with_losses
from kobo.results.expectations import Suite
from kobo.results.interval_samples import question_shares, sample_of
from kobo.results.numbers.forecasts import is_number
from kobo.results.plotting import BLUE, GREY, MOST_AGENTS, RED, as_png, axes_for_agents, name_rows
from kobo.results.positions import places_of, positions
from kobo.results.table import Column, Highlights, Table
from kobo.results.variants import one_call_per_agent
from kobo.scoring.credit.shapley import ROUNDING
from kobo.scoring.means import GroupedRows, group_means
from kobo.scoring.running_sums import MOMENT
from kobo.settings import Settings

SKILL = "skill"
# An account is one combination of these three. Values may be added up only within an account.
_ACCOUNT = ["game", "is_paper", "unit"]
_GAME = Column(
    "game",
    "str",
    "What is being split. In the game skill, it is the team's gain in Brier score on a question "
    "or, on a number question, the agents' leads over each other in loss. In threshold, it is a "
    "decision's pnl, which goes to the agents whose support carried the decision. The game smooth "
    "is the same with a soft threshold.",
)
_IS_PAPER = Column("is_paper", bool, "Whether the decision is the team's vote, where none was recorded.")
_UNIT = Column("unit", "str", "What the value is measured in: brier, loss, money, return or points.")
_CALL_COLUMNS = ["question", "agent", "variant", "made_at", "answer", "choice", "confidence", "estimate"]
_GRADE_COLUMNS = [
    "grade",
    "answer_grade",
    "grade_source",
    "probability",
    "probabilities",
    "share",
    "resolved_at",
]

SHAPLEY_ATTRIBUTIONS = Table(
    "shapley_attributions",
    "Each agent's Shapley value on each question, in each game.",
    [
        Column("question", "str", "The question's id.", is_promised=True),
        Column("agent", "str", "The agent, or unattributed for pnl that no agent earned.", is_promised=True),
        replace(_GAME, is_promised=True),
        _IS_PAPER,
        _UNIT,
        Column("value", float, "The agent's Shapley value: its share of the result.", is_promised=True),
        Column("standard_error", float, "The value's sampling error, or 0 where it is exact."),
        Column("resolved_at", MOMENT, "When the result became known."),
    ],
    checks=Suite(required=["question", "agent", "game", "value"], finite=["value"]),
    highlights=Highlights(
        rows="game = 'skill'",
        order="resolved_at desc, question, value desc",
        figures={"mean skill credit": "avg(value)"},
    ),
)
CREDIT_BY_AGENT = Table(
    "credit_by_agent",
    "Each agent's total and mean credit in each game.",
    [
        Column("agent", "str", "The agent, or unattributed for pnl that no agent earned."),
        _GAME,
        _IS_PAPER,
        _UNIT,
        Column("n", int, "How many questions it took part in."),
        Column("total", float, "The sum of its Shapley values."),
        Column("mean", float, "Its mean Shapley value."),
        Column("low", float, "The lower end of the mean's interval."),
        Column("high", float, "The upper end of the mean's interval."),
        Column(
            "is_null_player", bool, "Whether the mean cannot be told from zero, despite enough questions."
        ),
    ],
    key=["agent", "game", "is_paper", "unit"],
    checks=Suite(required=["total"], finite=["total"], ordered=[("low", "high")]),
    highlights=Highlights(
        order="game <> 'skill', game, mean desc",
        figure_by_row=("'skill credit of ' || agent", "if(game = 'skill', mean, null)"),
    ),
)
AGENT_SYNERGY = Table(
    "agent_synergy",
    "What each pair of agents earns together beyond what they earn apart.",
    [
        Column("agent", "str", "One agent of the pair."),
        Column("other", "str", "The other agent."),
        _GAME,
        _IS_PAPER,
        _UNIT,
        Column("n", int, "How many questions both took part in."),
        Column("total", float, "The sum of the pair's Shapley interaction indices."),
        Column("mean", float, "Their mean, which is negative where the two duplicate each other."),
    ],
    checks=Suite(required=["agent", "other", "mean"], finite=["mean"]),
    highlights=Highlights(order="game <> 'skill', abs(mean) desc"),
)


class Credit(NamedTuple):
    attributions: pd.DataFrame
    by_agent: pd.DataFrame
    synergy: pd.DataFrame


def credit_tables(
    graded_calls: pd.DataFrame,
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    decision_outcomes: pd.DataFrame,
    scorer: Scorer,
) -> Credit:
    """Build the three tables of credit.

    The `skill` game is played on every graded question, and `threshold` and `smooth` on every decision that
    has a pnl.
    """
    members, agents = pd.factorize(calls["agent"], sort=True)
    tables = _CreditTables(agents, questions, scorer.settings)

    graded = one_call_per_agent(graded_calls[[*_CALL_COLUMNS, *_GRADE_COLUMNS]])
    graded = positions(graded, questions, scorer).assign(member=places_of(graded["agent"], agents), account=0)
    graded = graded.assign(resolved_at=graded.groupby("place")["resolved_at"].transform("max"))
    on_number = is_number(questions)[graded["place"]]
    choices = graded[~on_number] if on_number.any() else graded
    tables.add(
        choices,
        pd.DataFrame({"is_paper": [False], "unit": "brier"}),
        {SKILL: play_skill(choices, team_weights(choices, questions, decision_outcomes), questions)},
    )
    numbers = with_losses(graded[on_number], calls, questions, ["question", "agent"])
    tables.add(
        numbers,
        pd.DataFrame({"is_paper": [False], "unit": "loss"}),
        {SKILL: play_numbers(numbers, team_weights(numbers, questions, decision_outcomes))},
    )

    decisions = decision_outcomes[decision_outcomes["pnl"].notna()].rename(columns={"pnl_unit": "unit"})
    by_account = decisions.groupby(["is_paper", "unit"])
    accounts, account = by_account.size().index.to_frame(index=False), by_account.ngroup().to_numpy()
    players = decision_players(
        calls[[*_CALL_COLUMNS, "sample", "state"]].assign(member=members), questions, decisions, scorer
    )
    players = players.assign(
        account=account[players["decision"]],
        resolved_at=decisions["resolved_at"].to_numpy()[players["decision"]],
        share=_shares(players, graded, len(questions)),
    )
    games = {
        game: play_decisions(game, players, decisions, scorer.settings.attribution, scorer.memo)
        for game in ("threshold", "smooth")
    }
    tables.add(players, accounts, games)
    for game, played in games.items():
        earned = np.bincount(players["decision"], played.values, len(decisions))
        tables.add_unattributed(decisions.assign(game=game, value=decisions["pnl"] - earned))
    return tables.credit()


def _shares(players: pd.DataFrame, graded: pd.DataFrame, question_count: int) -> np.ndarray:
    """How much of an observation each player's call is. An ungraded one takes its question's mean."""
    own = players[["place", "member"]].merge(graded[["place", "member", "share"]], how="left")["share"]
    return np.where(own.isna(), question_shares(graded, question_count)[players["place"]], own)


class _CreditTables:
    """Collects the rows of the three tables, game by game."""

    def __init__(self, agents: pd.Index, questions: pd.DataFrame, settings: Settings) -> None:
        self._agents, self._questions, self._settings = agents, questions, settings
        self._attributions: list[pd.DataFrame] = []
        self._by_agent: list[pd.DataFrame] = []
        self._synergy: list[pd.DataFrame] = []

    def add(self, players: pd.DataFrame, accounts: pd.DataFrame, games: dict[str, GameResult]) -> None:
        """Add the results of games among the same players. A player's `account` is a row in `accounts`."""
        rows = accounts.iloc[players["account"]].assign(
            question=self._questions["question"].array[players["place"].to_numpy()],
            agent=self._agents.array[players["member"].to_numpy()],
            resolved_at=players["resolved_at"].to_numpy(),
        )
        holders = accounts.merge(pd.DataFrame({"agent": self._agents}), how="cross")
        holder = (players["account"] * len(self._agents) + players["member"]).to_numpy()
        sample = sample_of(players, holder, len(holders), self._questions)
        for game, played in games.items():
            values = rows.assign(game=game, value=played.values, standard_error=played.standard_errors)
            self._attributions.append(SHAPLEY_ATTRIBUTIONS.frame(values))
            self._add_means(holders.assign(game=game), sample, played.values)
            self._add_pairs(accounts.assign(game=game), played.pairs)

    def add_unattributed(self, decisions: pd.DataFrame) -> None:
        """Add the part of each decision's pnl that no agent earned."""
        left = decisions[decisions["value"].abs() > ROUNDING * decisions["pnl"].abs()]
        self._attributions.append(
            SHAPLEY_ATTRIBUTIONS.frame(left.assign(agent=UNATTRIBUTED, standard_error=0))
        )
        totals = left.groupby(_ACCOUNT)["value"].agg(n="size", total="sum", mean="mean").reset_index()
        self._by_agent.append(CREDIT_BY_AGENT.frame(totals.assign(agent=UNATTRIBUTED, is_null_player=False)))

    def credit(self) -> Credit:
        def ranked(parts: list[pd.DataFrame]) -> pd.DataFrame:
            by = [*_ACCOUNT, "mean"]
            return pd.concat(parts).sort_values(by, ascending=[True, True, True, False], ignore_index=True)

        return Credit(
            pd.concat(self._attributions, ignore_index=True), ranked(self._by_agent), ranked(self._synergy)
        )

    def _add_means(self, holders: pd.DataFrame, sample: GroupedRows, values: np.ndarray) -> None:
        means = group_means(sample, values)
        low, high = means.interval(
            self._settings.credibility.interval_level, self._settings.report.min_observations
        )
        # With a handful of decisions nothing can be told from zero, which is no finding about the agent.
        is_null = ~((low > 0) | (high < 0)) & (means.n >= self._settings.report.min_observations)
        table = holders.assign(n=means.n, total=means.n * means.mean, mean=means.mean, low=low, high=high)
        self._by_agent.append(CREDIT_BY_AGENT.frame(table.assign(is_null_player=is_null)[means.n > 0]))

    def _add_pairs(self, accounts: pd.DataFrame, pairs: pd.DataFrame) -> None:
        table = pairs.join(accounts, on="account").assign(
            agent=self._agents[pairs["one"]],
            other=self._agents[pairs["other"]],
            mean=pairs["total"] / pairs["n"],
        )
        self._synergy.append(AGENT_SYNERGY.frame(table))


def plot_credit(credit_by_agent: pd.DataFrame, settings: Settings) -> bytes | None:
    skill = credit_by_agent[credit_by_agent["game"] == SKILL]
    if skill.empty:
        return None
    # The two units cannot share an axis, so that of more calls is drawn.
    unit = skill.groupby("unit")["n"].sum().idxmax()
    skill = skill[skill["unit"] == unit]
    shown = skill.nlargest(MOST_AGENTS, "n").sort_values("mean", ascending=False)
    level = settings.credibility.interval_level
    title = f"Credit for each question (skill game) with {level * 100:g}% intervals"
    axes = axes_for_agents(title, len(shown), len(skill), extra_inches=0.2)
    rows = range(len(shown))
    colours = np.select([shown["is_null_player"], shown["mean"] > 0], [GREY, BLUE], RED)
    axes.barh(rows, shown["mean"], height=0.65, color=colours.tolist(), alpha=0.7)
    axes.hlines(rows, shown["low"], shown["high"], color="black", linewidth=1)
    axes.axvline(0, color="black", linewidth=0.6)
    name_rows(axes, shown["agent"].tolist())
    axes.locator_params(axis="x", nbins=6)
    measure = "Mean gain in the team's Brier score" if unit == "brier" else "Mean weighted lead in loss"
    axes.set_xlabel(f"{measure}\nGrey: cannot be told from zero")
    axes.grid(axis="x", alpha=0.3)
    return as_png(axes)
