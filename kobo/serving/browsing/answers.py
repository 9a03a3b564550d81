"""The report's answer for each team, and what has changed lately."""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from kobo.results.verdicts.agent_changes import change_in_words
from kobo.results.verdicts.report_sentences import team_sentences
from kobo.scoring.verdicts import KEEP, UNSURE
from kobo.serving.browsing.ranking import in_order, standings, usual_order
from kobo.serving.published import Published
from kobo.serving.report import Report, build_report

_TEAMS_SHOWN = 3
_CHANGES_SHOWN = 6
# A team with less than this share of the largest one's graded calls is only named.
_MINOR_SHARE = 0.02


@dataclass(frozen=True)
class Specialty:
    """Where one agent leads its team. `clear` are the values in which it clearly beats a higher agent."""

    agent: str
    dimension: str
    values: list[str]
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


def team_answers(report: Report, most: int | None = None) -> list[TeamAnswer]:
    """The answer for each team, the one with most graded calls first. `agent_changes` tells the changes."""
    rows, sizes = standings(report), report.variants.groupby("team")["n"].sum()
    answers = []
    for team, graded_calls in sizes.sort_values(ascending=False, kind="stable").iloc[:most].items():
        variants, leaders = (each[each["team"] == team] for each in (report.variants, report.leaders))
        sentences = team_sentences(variants, report.changes.iloc[:0], leaders, report.baseline)
        sentences += [said for name, said in report.routing if name == team]
        members = rows[rows["agent"].isin(variants["agent"])]
        members = in_order(members, usual_order(members))
        answers.append(TeamAnswer(str(team), sentences, members, int(graded_calls), _specialties(leaders)))
    return answers


def largest_teams(published: Published) -> list[TeamAnswer]:
    answers = team_answers(published.once(build_report), _TEAMS_SHOWN)
    return [each for each in answers if each.graded_calls >= _MINOR_SHARE * answers[0].graded_calls]


def _specialties(leaders: pd.DataFrame) -> list[Specialty]:
    leaders = leaders.sort_values("n", ascending=False).assign(
        is_clear=lambda rows: rows["riser"] == rows["leader"]
    )
    found = [
        Specialty(str(agent), str(name), rows["value"].tolist(), rows["value"][rows["is_clear"]].tolist())
        for (name, agent), rows in leaders.groupby(["dimension", "leader"])
    ]
    return sorted(found, key=lambda each: (each.dimension, -len(each.values)))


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
