"""The warehouse's calls as the logs that a router learns from: who was asked what, and at what cost."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kobo.results.amounts import without_too_large
from kobo.results.forecasts.polls import Poll, arrange, lots, timeline_for, with_tags
from kobo.results.grouping import Coded, coded, rows_by
from kobo.results.positions import places_of
from kobo.scoring.forecasts.ballots import runs
from kobo.scoring.forecasts.timeline import Timeline
from kobo.scoring.routing.ranking import Attempts
from kobo.scoring.routing.router import Log
from kobo.scoring.running_sums import ratio

# The name of the label that every question has.
EVERYWHERE = ""
# The states of a call that was paid for in time and still stands.
_ASKED = ("graded", "open", "ungradable", "abstained", "failed")
_RECENT_QUESTIONS = 100
_COLUMNS = [
    "question",
    "agent",
    "made_at",
    "variant",
    "answer",
    "probability",
    "tags",
    "state",
    "grade",
    "cost_usd",
]


@dataclass(frozen=True)
class TeamLog:
    """One team's questions that have answers, or those with only grades, and the names behind numbers."""

    team: str
    log: Log
    timeline: Timeline
    # For each question: question, asked_at, context and lot.
    questions: pd.DataFrame
    agents: Sequence[str]
    labels: Sequence[str]
    # These two belong to the ballots.
    domains: Sequence[str]
    options: np.ndarray

    @property
    def lot(self) -> np.ndarray:
        return self.questions["lot"].to_numpy()

    @property
    def is_active(self) -> np.ndarray:
        """For each agent, whether it was asked any of the latest questions. If not, it has left."""
        attempts, asked_at = self.log.attempts, self.questions["asked_at"].to_numpy()
        is_recent = asked_at >= np.sort(asked_at)[-_RECENT_QUESTIONS:][0]
        return np.bincount(attempts.agent, is_recent[attempts.question]) > 0

    def on(self, questions: np.ndarray) -> "TeamLog":
        options = self.options[self.log.ballots.options_of(questions)] if self.log.ballots else self.options
        about, timeline = self.questions.iloc[questions], self.timeline.on(questions)
        return replace(self, log=self.log.on(questions), timeline=timeline, questions=about, options=options)


def labels_of(context: Mapping[str, object]) -> list[str]:
    """A context as labels such as domain=law, which ignore case."""
    return [f"{name}={value}".casefold() for name, value in sorted(context.items()) if value is not None]


def team_logs(
    calls: pd.DataFrame, questions: pd.DataFrame, versions: pd.DataFrame, team_by_agent: Mapping[str, str]
) -> Iterator[TeamLog]:
    """The logs in which some question was put to two or more agents."""
    poll = arrange(calls, questions)
    is_replayed_failure = (calls["state"] == "failed") & (calls["origin"] == "replay")
    # A number is not routed: its pool gains from every estimate, and never becomes sure enough to stop.
    is_routed = calls["state"].isin(_ASKED) & ~is_replayed_failure & calls["estimate"].isna()
    calls = without_too_large(calls.loc[is_routed, _COLUMNS], ("cost_usd",))
    is_bare = calls["state"].isin(("graded", "open")) & calls["answer"].isna() & calls["probability"].isna()
    has_answers = places_of(calls["question"], poll.questions["question"]) >= 0
    has_only_grades = ~has_answers & (
        places_of(calls["question"], calls["question"][is_bare & ~has_answers]) >= 0
    )
    yield from _logs(calls[has_answers], poll.questions, poll, versions, team_by_agent)

    graded = calls[has_only_grades]
    # Once a question has grades, a call that never got one says nothing.
    is_settled = places_of(graded["question"], graded["question"][graded["state"] == "graded"]) >= 0
    graded = graded[~(is_settled & (graded["state"] == "open"))]
    if graded["variant"].count():
        # Nothing is pooled here, so an agent would be run as one of its variants, at their mean cost.
        variants = (
            graded["variant"].fillna("").groupby([graded["question"], graded["agent"]]).transform("nunique")
        )
        graded = graded.assign(cost_usd=graded["cost_usd"] / variants)
    asked = questions[places_of(questions["question"], graded["question"]) >= 0].reset_index(drop=True)
    yield from _logs(graded, asked, None, versions, team_by_agent)


def _logs(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    poll: Poll | None,
    versions: pd.DataFrame,
    team_by_agent: Mapping[str, str],
) -> Iterator[TeamLog]:
    if calls.empty:
        return
    names, agents = questions["question"], coded(calls["agent"])
    question = places_of(calls["question"], names)
    contexts = questions["context"]
    if calls["tags"].count():
        tags = calls["tags"].groupby(question).first().fillna("{}")
        contexts = pd.Series(list(map(with_tags, contexts, tags)), dtype="str")
    attempts, labels = _attempts(calls, question, agents, coded(contexts))
    is_settled = np.bincount(question, calls["grade"].notna()) > 0
    if poll:
        renamed = pd.Index(agents.names).get_indexer(pd.Index(poll.agents))
        ballots = replace(poll.ballots, agent=renamed[poll.ballots.agent])
        is_settled = ~np.isnan(ballots.over_options(ballots.truth))
        # An answer is right by the outcome, even where its own call has no grade yet.
        row = Log(attempts, ballots).attempt_of_ballots()
        grade = np.bincount(row, ballots.voice * ballots.truth[ballots.option], len(attempts.grade))
        attempts = replace(attempts, grade=grade)
    timeline, asked_at, _ = timeline_for(names, question, calls, is_settled, versions)
    about = pd.DataFrame(
        {"question": names, "asked_at": asked_at, "context": contexts, "lot": lots(names.tolist())}
    )

    teams = coded(pd.Series([team_by_agent[agent] for agent in agents.names], dtype="str"))
    for (team,), own in rows_by(teams.at(attempts.agent[attempts.first_row])).items():
        if attempts.sizes[own].max() < 2:
            continue
        members, agent = np.unique((asked := attempts.on(own)).agent, return_inverse=True)
        log, domains, options = (
            Log(replace(asked, agent=agent, agent_count=len(members)), None),
            [],
            np.empty(0),
        )
        if poll:
            cast = ballots.on(own)
            used, domain = np.unique(cast.domain, return_inverse=True)
            log = Log(log.attempts, replace(cast, agent=members.searchsorted(cast.agent), domain=domain))
            domains, options = [poll.domains[each] for each in used], poll.labels[ballots.options_of(own)]
        named = [agents.names[each] for each in members]
        yield TeamLog(team, log, timeline.on(own), about.iloc[own], named, labels, domains, options)


def _attempts(
    calls: pd.DataFrame, question: np.ndarray, agents: Coded, contexts: Coded
) -> tuple[Attempts, list[str]]:
    """Merge each agent's calls on a question, whose costs add up. Also returns the labels' names."""
    keys, row = np.unique(question * len(agents.names) + agents.codes, return_inverse=True)

    def summed(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        return np.bincount(row, values.astype(float).fillna(0)), np.bincount(row, values.notna())

    costs, costed = summed(calls["cost_usd"])
    of_context = [[EVERYWHERE, *labels_of(json.loads(each))] for each in contexts.names]
    labels = coded(pd.Series([label for each in of_context for label in each], dtype="str"))
    counts = np.array(list(map(len, of_context)))
    attempts = Attempts(
        question=keys // len(agents.names),
        agent=keys % len(agents.names),
        grade=ratio(*summed(calls["grade"]), 0),
        cost_usd=np.where(costed > 0, costs, np.nan),
        label_counts=counts[contexts.codes],
        labels=labels.codes[runs((np.cumsum(counts) - counts)[contexts.codes], counts[contexts.codes])],
        agent_count=len(agents.names),
    )
    return attempts, list(labels.names)
