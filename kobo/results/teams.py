"""Which agents form a team. Agents are compared with their teammates, and with nobody else.

Agents are linked by a shared question, or else by a shared log or subject. A team is all the agents that a
chain of links joins (a connected component). docs/explanations/credibility.md has the rules.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.grouping import coded
from kobo.results.table import Column, Highlights, Table
from kobo.warehouse.snapshot import Snapshot

TEAMS = Table(
    "teams",
    "The team of each agent that has a call or a review.",
    [
        Column("agent", "str", "The agent's name."),
        Column("team", "str", "The team's name, which is taken from the member who called first."),
    ],
    key=["agent"],
    checks=Suite(required=["team"]),
    highlights=Highlights(order="team, agent", figures={"teams": "count(distinct team)"}),
)
# The column by which other tables say whose record a row was learned from.
TEAM_COLUMN = Column("team", "str", "The team's name, as in `teams`.")
# The name of the one team that everyone is in, where results were published without `teams`.
EVERYONE = "everyone"
# The context that says what a question is about. Unrelated logs share a horizon or a tag too easily.
_SUBJECTS = ["domain", "sector"]
# Calls that came from no file count as one log. Ledger entries are numbered from 1.
_NO_FILE = 0


class _Links:
    """Agents, by their codes, in groups that merge as links are added (union-find)."""

    def __init__(self, agent_count: int) -> None:
        self._parent = list(range(agent_count))

    def groups(self) -> np.ndarray:
        """A number for each agent, which is the same for linked agents."""
        return np.array([self._root(agent) for agent in range(len(self._parent))], int)

    def link_sharing(self, calls: pd.DataFrame, *columns: str) -> None:
        """Link the agents whose calls have the same values in these columns. An empty value links nobody."""
        known = calls[["agent", *columns]].dropna()
        pairs = known[["agent"]].assign(first=known.groupby(list(columns))["agent"].transform("first"))
        for agent, first in pairs.drop_duplicates().itertuples(index=False):
            self._parent[self._root(agent)] = self._root(first)

    def _root(self, agent: int) -> int:
        while (parent := self._parent[agent]) != agent:
            # Skipping a level keeps the chains short.
            self._parent[agent] = self._parent[parent]
            agent = parent
        return agent


def find_teams(calls: pd.DataFrame, questions: pd.DataFrame, agents: Iterable[str]) -> pd.DataFrame:
    """Build `teams` from the marts. One of `agents` that has no call is a team by itself."""
    callers = coded(calls["agent"])
    groups = _linked_groups(_coded_calls(calls, questions, callers.codes), len(callers.names))
    first_call_at = calls["made_at"].groupby(callers.codes).min().to_numpy()
    members = pd.DataFrame({"agent": callers.names, "group": groups, "first_call_at": first_call_at})
    members = members.sort_values(["first_call_at", "agent"])
    founders = dict(zip(members["agent"], members.groupby("group")["agent"].transform("first"), strict=True))
    return TEAMS.frame([{"agent": agent, "team": f"{founders.get(agent, agent)}'s team"} for agent in agents])


def team_by_agent(teams: pd.DataFrame) -> dict[str, str]:
    return dict(zip(teams["agent"], teams["team"], strict=True))


def members_by_team(teams: pd.DataFrame) -> dict[str, list[str]]:
    """Each team's agents. Both are in order of name."""
    members: dict[str, list[str]] = {}
    for team, agent in sorted(zip(teams["team"], teams["agent"], strict=True)):
        members.setdefault(team, []).append(agent)
    return members


def stored_teams(snapshot: Snapshot) -> pd.DataFrame:
    """A snapshot's `teams`. An earlier release published none, and scored everyone as one team."""
    if TEAMS.name in snapshot.files:
        return snapshot.table(TEAMS.name)
    named = pd.concat([snapshot.table(name, ["agent"]) for name in ("calls", "review_versions")])
    return TEAMS.frame(named.drop_duplicates().sort_values("agent").assign(team=EVERYONE))


def stored_by_team(snapshot: Snapshot, name: str) -> pd.DataFrame:
    """A snapshot's table that has `TEAM_COLUMN`, which is filled in if an earlier release published it."""
    table = snapshot.table(name)
    return table if TEAM_COLUMN.name in table else table.assign(team=EVERYONE)


def _coded_calls(calls: pd.DataFrame, questions: pd.DataFrame, agent_codes: np.ndarray) -> pd.DataFrame:
    """Each call's agent, question, log and subjects, as numbers. A missing subject is NaN."""
    question = pd.Index(questions["question"]).get_indexer(pd.Index(calls["question"]))
    columns = {"agent": agent_codes, "question": question, "log": calls["import_entry"].fillna(_NO_FILE)}
    for name in _SUBJECTS:
        codes = pd.factorize(questions[name].astype("str").str.casefold())[0]
        columns[name] = np.where(codes < 0, np.nan, codes)[question]
    return pd.DataFrame(columns)


def _linked_groups(calls: pd.DataFrame, agent_count: int) -> np.ndarray:
    links = _Links(agent_count)
    links.link_sharing(calls, "question")
    links.link_sharing(calls[_works_alone(calls)], "log")
    for subject in _SUBJECTS:
        links.link_sharing(calls, "log", subject)
    # Across logs, a subject links only agents who have no teammate, so that a team is never joined by
    # strangers who happen to use the same word.
    groups = links.groups()
    has_no_teammate = np.bincount(groups)[groups] == 1
    for subject in _SUBJECTS:
        links.link_sharing(calls[has_no_teammate[calls["agent"]]], subject)
    return links.groups()


def _works_alone(calls: pd.DataFrame) -> pd.Series:
    """For each call, whether most of its agent's calls are on questions that nobody else took.

    It is most and not all, so that two agents who once meet on a question do not leave their team for it.
    """
    is_own = calls.groupby("question")["agent"].transform("nunique") == 1
    return is_own.groupby(calls["agent"]).transform("mean") > 0.5
