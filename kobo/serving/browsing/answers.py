"""The report's answer for each team, and what has changed lately."""

import math
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from kobo.base.plurals_and_lists import listed
from kobo.results.positions import places_of
from kobo.results.verdicts.agent_changes import change_in_words
from kobo.results.verdicts.report_sentences import team_sentences
from kobo.results.verdicts.variant_report import BEST
from kobo.scoring.verdicts import KEEP, UNSURE
from kobo.serving.browsing.call_index import CallIndex
from kobo.serving.browsing.ranking import in_order, standings, usual_order
from kobo.serving.published import Published
from kobo.serving.report import Report, build_report

_TEAMS_SHOWN = 3
_CHANGES_SHOWN = 6
_EXCEPTIONS_NAMED = 3
# A team with less than this share of the largest one's graded calls is only named.
_MINOR_SHARE = 0.02


@dataclass(frozen=True)
class Specialty:
    """Where one agent leads its team."""

    agent: str
    dimension: str
    # Its accuracy with each of those values, and the ones in which it clearly beats a higher agent.
    accuracies: dict[str, float]
    clear: list[str]


@dataclass(frozen=True)
class TeamAnswer:
    team: str
    sentences: list[str]
    # Rows of `standings`, the best first.
    agents: pd.DataFrame
    graded_calls: int
    specialties: list[Specialty]


@dataclass(frozen=True)
class Change:
    at: datetime
    agent: str
    sentence: str
    # None where it is neither good nor bad.
    is_good: bool | None


def team_answers(published: Published, report: Report, most: int) -> list[TeamAnswer]:
    """The answer for each team, the one with most graded calls first. `agent_changes` tells the changes."""
    rows, sizes = standings(report), report.variants.groupby("team")["n"].sum()
    answers = []
    for team, graded_calls in sizes.sort_values(ascending=False, kind="stable").head(most).items():
        variants, leaders = (each[each["team"] == team] for each in (report.variants, report.leaders))
        members = rows[places_of(rows["agent"], variants["agent"]) >= 0]
        members = in_order(members, usual_order(members))
        findings = team_sentences(variants, report.changes.iloc[:0], leaders, report.baseline)
        routing = [said for name, said in report.routing if name == team]
        # The first two findings are about the best agent, and this qualifies them.
        sentences = [*findings[:2], *filter(None, [_exceptions(leaders, members)]), *findings[2:], *routing]
        specialties = _specialties(published, report, leaders, members)
        answers.append(TeamAnswer(str(team), sentences, members, int(graded_calls), specialties))
    return answers


def largest_teams(published: Published) -> list[TeamAnswer]:
    answers = team_answers(published, published.once(build_report), _TEAMS_SHOWN)
    return [each for each in answers if each.graded_calls >= _MINOR_SHARE * answers[0].graded_calls]


def _exceptions(leaders: pd.DataFrame, members: pd.DataFrame) -> str:
    """A sentence on the contexts in which the best agent overall is not the one that leads."""
    best = members["agent"][members["standing"] == BEST]
    others = leaders[~leaders["leader"].isin(best)].sort_values("n", ascending=False)
    if best.empty or others.empty:
        return ""
    where = [f"{row.leader} on {row.value}" for row in others.itertuples()]
    return f"In some contexts another agent has done better so far: {listed(where, _EXCEPTIONS_NAMED)}."


def _specialties(
    published: Published, report: Report, leaders: pd.DataFrame, members: pd.DataFrame
) -> list[Specialty]:
    found, variant_of = [], members.set_index("agent")["variant"].fillna("")
    for (name, agent), rows in leaders.sort_values("n", ascending=False).groupby(["dimension", "leader"]):
        known = _accuracies(published, report, str(name), str(agent), variant_of[agent])
        accuracies = {value: known.get(value.casefold(), math.nan) for value in rows["value"]}
        found.append(
            Specialty(str(agent), str(name), accuracies, rows["value"][rows["riser"] == agent].tolist())
        )
    return sorted(found, key=lambda each: (each.dimension, -len(each.accuracies)))


def _accuracies(published: Published, report: Report, dimension: str, agent: str, variant: str) -> pd.Series:
    """A variant's accuracy with each value of a dimension, by the value in lower case."""
    if published.snapshot.is_of_an_earlier_release:
        return pd.Series()
    graded = published.once(CallIndex).graded
    if dimension not in graded.labels:
        return pd.Series()
    rows = graded.rows
    is_own = (
        graded.are_in(report.context) & (rows["agent"] == agent) & (rows["variant"].fillna("") == variant)
    )
    values = pd.Index(graded.labels[dimension][is_own.to_numpy(bool)]).astype("str").str.casefold()
    return rows["grade"][is_own].groupby(values).mean()


def agent_changes(report: Report) -> list[Change]:
    """Each agent that got better or worse with no new variant and has stayed so, the latest first."""
    latest = report.changes.sort_values("found_at", ascending=False).drop_duplicates("agent")
    return [
        Change(row.found_at, row.agent, change_in_words(row), row.direction == "better")
        for row in latest[latest["has_held"].astype(bool)].head(_CHANGES_SHOWN).itertuples()
    ]


def latest_changes(published: Published) -> list[Change]:
    """The last changes in agents' skill and in their verdicts."""
    changes = agent_changes(published.once(build_report))
    days = published.snapshot.table("verdict_history", ["date", "agent", "verdict"]).sort_values(
        "date", kind="stable"
    )
    days = days.assign(before=days.groupby("agent")["verdict"].shift().fillna(UNSURE))
    turns = days[days["verdict"] != days["before"]].drop_duplicates("agent", keep="last")
    for date, agent, verdict, before in turns.tail(_CHANGES_SHOWN).to_numpy():
        if verdict == UNSURE:
            changes.append(Change(date, agent, f"{agent} is no longer clearly one to {before}.", None))
        else:
            changes.append(Change(date, agent, f"{agent} became one to {verdict}.", verdict == KEEP))
    return sorted(changes, key=lambda each: each.at, reverse=True)[:_CHANGES_SHOWN]
