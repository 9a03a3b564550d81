"""The tables of credit: for each question, for each agent, and for each pair of agents."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.records.record_types import UNATTRIBUTED
from kobo.results.credibility.scorer import Scorer
from kobo.results.credit.games import Played, decision_players, play_decisions, play_skill, team_weights
from kobo.results.frames import typed_frame
from kobo.results.interval_samples import question_shares, sample_of
from kobo.results.positions import places_of, positions
from kobo.results.variants import one_call_each
from kobo.scoring.credibility.running_sums import MOMENT
from kobo.scoring.credit.shapley import ROUNDING
from kobo.scoring.means import Sample, group_means
from kobo.settings import Settings

SKILL = "skill"
# Values may be added up only within one of these accounts.
_ACCOUNT = {"game": "str", "is_paper": bool, "unit": "str"}
_ATTRIBUTIONS = {
    "question": "str",
    "agent": "str",
    **_ACCOUNT,
    "value": float,
    "standard_error": float,
    "resolved_at": MOMENT,
}
_TOTALS = {"n": int, "total": float, "mean": float}
_BY_AGENT = {"agent": "str", **_ACCOUNT, **_TOTALS, "low": float, "high": float, "is_null_player": bool}
_SYNERGY = {"agent": "str", "other": "str", **_ACCOUNT, **_TOTALS}
_CALL_COLUMNS = ["question", "agent", "variant", "made_at", "answer", "choice", "confidence"]
_GRADE_COLUMNS = ["grade", "answer_grade", "grade_source", "probability", "share", "resolved_at"]


@dataclass(frozen=True)
class Credit:
    attributions: pd.DataFrame
    by_agent: pd.DataFrame
    synergy: pd.DataFrame


def attribute(
    graded_calls: pd.DataFrame,
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    decision_outcomes: pd.DataFrame,
    scorer: Scorer,
) -> Credit:
    """Play `skill` on every graded question, and `threshold` and `smooth` on every decision with a pnl."""
    members, agents = pd.factorize(calls["agent"], sort=True)
    tables = _Tables(agents, questions, scorer.settings)

    graded = one_call_each(graded_calls[[*_CALL_COLUMNS, *_GRADE_COLUMNS]])
    graded = positions(graded, questions, scorer).assign(member=places_of(graded["agent"], agents), account=0)
    tables.add(
        graded.assign(resolved_at=graded.groupby("place")["resolved_at"].transform("max")),
        pd.DataFrame({"is_paper": [False], "unit": "brier"}),
        {SKILL: play_skill(graded, team_weights(graded, questions, decision_outcomes), questions)},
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
        game: play_decisions(game, players, decisions, scorer.settings.attribution)
        for game in ("threshold", "smooth")
    }
    tables.add(players, accounts, games)
    for game, played in games.items():
        earned = np.bincount(players["decision"], played.values, len(decisions))
        tables.add_unattributed(decisions.assign(game=game, value=decisions["pnl"] - earned))
    return tables.credit()


def _shares(players: pd.DataFrame, graded: pd.DataFrame, question_count: int) -> np.ndarray:
    """A call with no grade overlaps others as much as the graded calls on its question do."""
    own = players[["place", "member"]].merge(graded[["place", "member", "share"]], how="left")["share"]
    return np.where(own.isna(), question_shares(graded, question_count)[players["place"]], own)


class _Tables:
    def __init__(self, agents: pd.Index, questions: pd.DataFrame, settings: Settings) -> None:
        self._agents, self._questions, self._settings = agents, questions, settings
        self._attributions: list[pd.DataFrame] = []
        self._by_agent: list[pd.DataFrame] = []
        self._synergy: list[pd.DataFrame] = []

    def add(self, players: pd.DataFrame, accounts: pd.DataFrame, games: dict[str, Played]) -> None:
        """Games among the same players. A player's `account` is a row in `accounts`."""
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
            self._attributions.append(typed_frame(values, _ATTRIBUTIONS))
            self._add_means(holders.assign(game=game), sample, played.values)
            self._add_pairs(accounts.assign(game=game), played.pairs)

    def add_unattributed(self, decisions: pd.DataFrame) -> None:
        left = decisions[decisions["value"].abs() > ROUNDING * decisions["pnl"].abs()]
        self._attributions.append(
            typed_frame(left.assign(agent=UNATTRIBUTED, standard_error=0), _ATTRIBUTIONS)
        )
        totals = left.groupby(list(_ACCOUNT))["value"].agg(n="size", total="sum", mean="mean").reset_index()
        self._by_agent.append(typed_frame(totals.assign(agent=UNATTRIBUTED, is_null_player=False), _BY_AGENT))

    def credit(self) -> Credit:
        def ranked(parts: list[pd.DataFrame]) -> pd.DataFrame:
            by = [*_ACCOUNT, "mean"]
            return pd.concat(parts).sort_values(by, ascending=[True, True, True, False], ignore_index=True)

        return Credit(
            pd.concat(self._attributions, ignore_index=True), ranked(self._by_agent), ranked(self._synergy)
        )

    def _add_means(self, holders: pd.DataFrame, sample: Sample, values: np.ndarray) -> None:
        means = group_means(sample, values)
        low, high = means.interval(
            self._settings.credibility.interval_level, self._settings.report.min_observations
        )
        # With a handful of decisions nothing can be told from zero, which is no finding about the agent.
        is_null = ~((low > 0) | (high < 0)) & (means.n >= self._settings.report.min_observations)
        table = holders.assign(n=means.n, total=means.n * means.mean, mean=means.mean, low=low, high=high)
        self._by_agent.append(typed_frame(table.assign(is_null_player=is_null)[means.n > 0], _BY_AGENT))

    def _add_pairs(self, accounts: pd.DataFrame, pairs: pd.DataFrame) -> None:
        table = pairs.join(accounts, on="account").assign(
            agent=self._agents[pairs["one"]],
            other=self._agents[pairs["other"]],
            mean=pairs["total"] / pairs["n"],
        )
        self._synergy.append(typed_frame(table, _SYNERGY))
