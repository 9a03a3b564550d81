"""The public face of the library: one workspace's records and scores."""

import logging
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from kobo.base.clock import Clock, Moment, system_clock
from kobo.base.errors import KoboError, nearest_name
from kobo.base.folder import DEMO, Folder, find_folder
from kobo.scoring.credibility.track_records import Credibility
from kobo.serving.published import agents_in
from kobo.session import Session

if TYPE_CHECKING:
    from kobo.agents.answering import Answer
    from kobo.agents.council.members import MemberSpec
    from kobo.agents.council.minutes import Minutes
    from kobo.ledger.store import Ledger
    from kobo.ledger.writing import Receipt
    from kobo.memory.evidence import EvidencePack
    from kobo.memory.hits import Hits
    from kobo.memory.search import Memory
    from kobo.recording.stored_calls import StoredCall
    from kobo.results.forecasts.abstention import Calibrated
    from kobo.serving.comparison.result import Comparison
    from kobo.serving.live_estimates import PooledEstimate
    from kobo.serving.live_routing import Route
    from kobo.serving.pooled import Pooled

log = logging.getLogger("kobo")


class Workspace:
    """Records go to the ledger at once. Scores are the last refresh's, with whatever is newer."""

    def __init__(self, folder: Folder, clock: Clock = system_clock) -> None:
        if not isinstance(folder, Folder):
            raise KoboError(f"Open a workspace with Workspace.open({folder!r}).")
        self._session = Session(folder, clock)
        self._folder_for_writing = folder
        self._unknown_agents: set[str] = set()
        self._checked_contexts: set[str] = set()

    @classmethod
    def open(cls, name: str | None = None, *, clock: Clock = system_clock) -> "Workspace":
        """The named workspace, else KOBO_WORKSPACE, else the default. The first record creates it."""
        workspace = cls(find_folder(name), clock)
        if workspace.name == DEMO:
            workspace._folder_for_writing = find_folder(name, is_for_writing=True)
        return workspace

    @property
    def name(self) -> str:
        return self._session.name

    def __repr__(self) -> str:
        return f"Workspace.open({self.name!r})"

    def session(self, say: Callable[[str], None] | None = None) -> Session:
        """The workspace as it stands now, for KOBO's own commands and pages. It is not a public name."""
        return self._session.renewed(say)

    def record_question(self, question: str, **columns: Any) -> None:
        """Record a question. `columns` are those of `kobo import questions`."""
        self._record("questions", question=question, **columns)

    def record_call(
        self, question: str, agent: str, made_at: Moment | None = None, **columns: Any
    ) -> "StoredCall":
        """Record an agent's position, made now unless told. `columns` are those of `kobo import calls`."""
        from kobo.importers.python_arguments import record_call

        return record_call(
            self._ledger_for_writing(), dict(question=question, agent=agent, made_at=made_at, **columns)
        )

    def record_grade(
        self,
        question: str,
        agent: str,
        correct: float,
        resolved_at: Moment | None = None,
        *,
        variant: str | None = None,
        sample: str | int | None = None,
    ) -> "StoredCall":
        """Grade a recorded call, from 0 to 1. A second grade corrects the first from now on."""
        from kobo.importers.python_arguments import record_grade

        which = {"question": question, "agent": agent, "variant": variant, "sample": sample}
        return record_grade(
            self._ledger_for_writing(), which | {"correct": correct, "resolved_at": resolved_at}
        )

    def record_decision(
        self, question: str, action: str, decided_at: Moment | None = None, **columns: Any
    ) -> None:
        """Record what the team did. `columns` are those of `kobo import decisions`."""
        self._record("decisions", question=question, action=action, decided_at=decided_at, **columns)

    def record_outcome(
        self, question: str, outcome: object = None, resolved_at: Moment | None = None, **columns: Any
    ) -> None:
        """Record what turned out true. A second outcome for a question corrects the first from now on."""
        from kobo.importers.files.cell_text import cell_text
        from kobo.recording.stored_calls import doubt_of_outcome

        self._record("outcomes", question=question, outcome=outcome, resolved_at=resolved_at, **columns)
        if doubt := doubt_of_outcome(self._session.ledger, cell_text(question)):
            log.warning(doubt)

    def record_review(
        self,
        question: str | None = None,
        agent: str | None = None,
        verdict: str | None = None,
        **columns: Any,
    ) -> None:
        """Record a verdict on a call, or on a `task`. `columns` are those of `kobo import reviews`."""
        self._record("reviews", question=question, agent=agent, verdict=verdict, **columns)

    def refresh(
        self, job: str = "daily", *, force: bool = False, progress: bool | Callable[[str], None] = True
    ) -> None:
        """Run the pipeline as `kobo refresh` does, and wait for it. `job` is daily, weekly, monthly or all.

        With nothing new a daily one does nothing, unless it is forced.
        Its progress is printed to stderr, or given line by line to `progress` if that is a function.
        """
        from kobo.pipeline import refresh_apart

        shown = partial(print, file=sys.stderr, flush=True) if progress else log.info
        refresh_apart(self._session.folder.create(), job, progress if callable(progress) else shown, force)

    def credibility(
        self,
        agent: str,
        as_of: Moment | None = None,
        context: Mapping[str, object] | None = None,
        method: str | None = None,
        horizon_days: float | None = None,
    ) -> Credibility:
        """The chance that the agent's next call is right, from what was known at `as_of`.

        With `horizon_days` it is the outlook: the agent's expected accuracy over that many days.
        """
        published, is_provisional = self.session().live()
        found = published.outlooks.credibility(
            agent, self._session.moment(as_of), context, method, horizon_days
        )
        if not found.n:
            self._warn_if_unknown(agent)
        elif context and (asked := repr(context)) not in self._checked_contexts:
            self._checked_contexts.add(asked)
            for pair in published.scorer.unseen(context, [agent, *published.scorer.team_by_agent]):
                log.warning(f"No graded call has {pair}, so it changes nothing.")
        return replace(found, is_provisional=is_provisional)

    def compare(self, a: str, b: str, context: Mapping[str, object] | None = None) -> "Comparison":
        """Which of two is better, on the questions that both answered. Each is AGENT or AGENT@VARIANT.

        A positive `.difference` means that `a` is better, by accuracy, Brier score or loss.
        """
        from kobo.serving.comparison.comparing import compare

        published, is_provisional = self.session().live(with_open_calls=True)
        return replace(compare(published, a, b, context), is_provisional=is_provisional)

    def calibrate(
        self, agent: str, confidence: float | None = None, context: Mapping[str, object] | None = None
    ) -> "Calibrated":
        """The chance that a call made now at this confidence is right, and whether it may be answered."""
        from kobo.serving.forecaster import Forecaster

        self._warn_if_unknown(agent)
        published, is_provisional = self.session().live()
        found = published.once(Forecaster).calibrate(agent, confidence, context, self._session.now())
        return replace(found, is_provisional=is_provisional)

    def pool(
        self,
        question: str | Sequence[Mapping[str, Any]] | None = None,
        calls: Sequence[Mapping[str, Any]] | None = None,
        *,
        options: str | Sequence[str] | None = None,
        context: Mapping[str, object] | None = None,
    ) -> "Pooled | PooledEstimate":
        """One answer, with its probability, from a question's recorded calls or from `calls`.

        Each of `calls` has an agent, and an answer with its confidence, a probability or probabilities.
        For a number it has an estimate or quantiles, and the result has `.estimate`, `.low` and `.high`.
        """
        from kobo.serving.forecaster import Forecaster
        from kobo.serving.live_calls import live_question, require_calls
        from kobo.serving.live_estimates import EstimateRecords, pool_estimates
        from kobo.serving.live_polls import poll_of

        if not isinstance(question, str | int | None):
            question, calls = None, question
        (published, is_provisional), ledger = self.session().live(), self._session.ledger
        asked = live_question(ledger, published.snapshot, question, calls, options, context)
        if asked.is_number:
            records, settings = published.once(EstimateRecords), published.snapshot.settings.numbers
            if pooled := pool_estimates(asked, records.relative_losses, settings):
                return replace(pooled, is_provisional=is_provisional)
        elif poll := poll_of(asked):
            found = published.once(Forecaster).pool(asked.name, poll, self._session.now())
            return replace(found, is_provisional=is_provisional)
        if asked.name is not None and calls is None:
            require_calls(ledger, asked.name)
        lacking = "an estimate" if asked.is_number else "an answer that takes a side"
        raise KoboError(f"There is nothing to pool: no call on this question has {lacking}.")

    def route(
        self,
        question: str | None = None,
        context: Mapping[str, object] | None = None,
        *,
        calls: Sequence[Mapping[str, Any]] | None = None,
        options: str | Sequence[str] | None = None,
        members: Sequence[str] | None = None,
    ) -> "Route":
        """Whom to ask next, given the question's recorded calls or `calls`. `.ask` is empty when to stop.

        `members` are the agents who can be asked. By default they are the team's active ones.
        """
        from kobo.serving.live_calls import checked_name, live_question
        from kobo.serving.live_routing import Routes

        if not isinstance(question, str | int | None):
            raise KoboError(f"A question's id is text, not {question!r}. Give calls as calls=.")
        if members is not None and (isinstance(members, str) or not len(members)):
            raise KoboError(f'members is a list of one or more names, such as ["critic"], not {members!r}.')
        members = (
            None if members is None else list(dict.fromkeys(checked_name("member", each) for each in members))
        )
        for agent in members or ():
            self._warn_if_unknown(agent)
        published, is_provisional = self.session().live()
        asked = live_question(self._session.ledger, published.snapshot, question, calls, options, context)
        route = published.once(Routes).route(asked, members, self._session.now())
        return replace(route, is_provisional=is_provisional)

    def search(
        self, query: str, k: int = 10, as_of: Moment | None = None, *, layers: Collection[str] | None = None
    ) -> "Hits":
        """The best passages of what the team knew at `as_of`. `.is_enough` says if they cover it."""
        return self._memory().search(query, k, self._session.moment(as_of), layers)

    def evidence(
        self, query: str, k: int = 8, as_of: Moment | None = None, *, budget_tokens: int | None = None
    ) -> "EvidencePack":
        """Numbered and cited passages that fit a prompt. `str()` gives their text."""
        from kobo.memory.evidence import pack_evidence

        budget = self._memory().settings.budget_tokens if budget_tokens is None else budget_tokens
        return pack_evidence(self.search(query, k, as_of), budget, self._session.moment(as_of))

    def remember(
        self, text: str, layer: str = "fact", author: str | None = None, supersedes: Sequence[str] = ()
    ) -> str:
        """Add a fact or a lesson to memory, and return its id."""
        from kobo.importers.documents.importing import store_documents
        from kobo.memory.notes import note

        fields = note(text, layer, author, [supersedes] if isinstance(supersedes, str) else supersedes)
        if held := store_documents(self._ledger_for_writing(), [fields], action="remember").held:
            kinds = ", ".join(held[fields["document"]])
            log.warning(
                f"Held for consent ({kinds}). `kobo docs --consent {fields['document']}` lets it be searched."
            )
        return fields["document"]

    def ask(self, question: str, as_of: Moment | None = None) -> "Answer":
        """A model's answer from memory, with its claims checked. `.is_answered` is false if it abstained."""
        from kobo.agents.answering import answer

        return answer(self.session(), question, None if as_of is None else self._session.moment(as_of))

    def council(
        self,
        question: str,
        options: Sequence[str] = (),
        *,
        symbol: str | None = None,
        horizon_days: int | None = None,
        members: Sequence["MemberSpec"] = (),
        context: Mapping[str, object] | None = None,
        frugal: bool = False,
        kind: str | None = None,
        unit: str | None = None,
        tolerance: float | str | None = None,
    ) -> "Minutes":
        """Hold a council. A member is a persona's or an analyst's name, or a function of one `Brief`.

        A `frugal` one asks its members in the order of `route`, and stops once enough of them agree.
        With kind="number", a `unit` or a `tolerance`, each member gives an estimate and a range.
        """
        from kobo.agents.council.convening import convene

        self._ledger_for_writing()
        if not isinstance(question, str):
            raise KoboError(f"A council's question is text, not {question!r}.")
        listed = (
            options.split("|")
            if isinstance(options, str)
            else [*map(str, () if options is None else options)]
        )
        return convene(
            self.session(),
            question,
            listed,
            symbol,
            horizon_days,
            members,
            context,
            kind,
            frugal=frugal,
            unit=unit,
            tolerance=tolerance,
        )

    def table(self, name: str) -> pd.DataFrame:
        """A result table of the last refresh. Its moments are in UTC."""
        return with_zone(self.session().results().snapshot.table(name))

    def tables(self) -> list[str]:
        return sorted(self.session().results().snapshot.files)

    def agents(self) -> list[str]:
        """Everyone with a call or a review, rated or not."""
        return sorted(self.session().live(with_open_calls=True)[0].once(agents_in))

    def _warn_if_unknown(self, agent: str) -> None:
        if agent in self._unknown_agents or agent in self.session().live()[0].scorer.team_by_agent:
            return
        if agent not in (known := self.agents()):
            self._unknown_agents.add(agent)
            nearest = nearest_name(str(agent), known)
            log.warning(f"There is no agent {agent!r} on record, so it is unrated.{nearest}")

    def _record(self, kind: str, /, **values: Any) -> "Receipt":
        from kobo.importers.python_arguments import record

        return record(self._ledger_for_writing(), kind, values)

    def _ledger_for_writing(self) -> "Ledger":
        if self._session.folder != self._folder_for_writing:
            self._session = Session(self._folder_for_writing, self._session.clock)
        return self._session.ledger

    def _memory(self) -> "Memory":
        if not self._session.folder.exists():
            raise KoboError(f"The workspace {self.name!r} holds nothing yet. Run `kobo import docs PATH`.")
        return self.session().memory


def with_zone(table: pd.DataFrame) -> pd.DataFrame:
    """Mark a stored table's moments as UTC. Dates stay dates."""
    moments = [name for name in table.select_dtypes("datetime").columns if name not in ("date", "week")]
    return table.assign(**{name: table[name].dt.tz_localize("UTC") for name in moments})
