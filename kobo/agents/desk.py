"""What agents work with in one workspace: its ledger, memory, scores and settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from kobo.agents.claims import tries_to_instruct
from kobo.agents.records import Evidence
from kobo.clock import naive_utc, stamp
from kobo.home import DEMO, Folder
from kobo.ledger.journal import Journal
from kobo.ledger.kinds import DOCUMENT
from kobo.ledger.store import Ledger
from kobo.llm.budget import Budget
from kobo.llm.gateway import Gateway
from kobo.memory.evidence import pack_evidence
from kobo.memory.items import document_items
from kobo.memory.search import Memory
from kobo.results.published import Published
from kobo.settings import Settings
from kobo.warehouse.snapshot import open_snapshot

_LESSONS = 5


@dataclass
class Desk:
    folder: Folder
    ledger: Ledger
    settings: Settings
    # Told of each stage.
    say: Callable[[str], None] = field(default=lambda _: None)

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.folder, self.ledger, self.settings.memory)

    @cached_property
    def published(self) -> Published | None:
        snapshot = open_snapshot(self.folder)
        return Published(snapshot) if snapshot else None

    def now(self) -> datetime:
        return naive_utc(self.ledger.clock())

    def ratings(self, agent: str) -> dict[str, tuple[float, int]]:
        """Each variant's Elo rating and games."""
        if self.published is None or "elo_ratings" not in self.published.snapshot.files:
            return {}
        return {
            row.variant: (row.rating, row.n)
            for row in self.published.snapshot.table("elo_ratings", agent=agent).itertuples()
        }

    def guidance(self, journal: Journal, agent: str, moment: datetime | None = None) -> dict[str, list[str]]:
        """What an agent has been taught by then, for its prompts."""

        def lessons() -> list[str]:
            with self.ledger.read() as reader:
                names = reader.subjects_containing(DOCUMENT, '"layer":"lesson"')
                known = [
                    each
                    for each in document_items(reader, names)
                    if each.known_from <= stamp(moment or self.now())
                ]
                owners = {each["document"]: each.get("agent") for each in reader.current(DOCUMENT, names)}
            own = sorted(
                (each for each in known if owners[each.doc_id] == agent and not each.known_until),
                key=lambda each: each.id,
            )[-_LESSONS:]
            journal.cite(each.doc_id for each in own)
            return [each.text for each in own]

        found = journal.once(f"lessons:{agent}", list[str], lessons)
        advice = journal.once(
            f"preferences:{agent}", list[str], lambda: self._advice(agent, moment or self.now())
        )
        return {
            name: texts
            for name, texts in (("lessons_from_your_past_work", found), ("team_preferences", advice))
            if texts
        }

    def _advice(self, agent: str, moment: datetime) -> list[str]:
        if self.published is None or "team_preferences" not in self.published.snapshot.files:
            return []
        table = self.published.snapshot.table("team_preferences")
        return table["advice"][table["agent"].isin(("", agent)) & (table["computed_at"] <= moment)].tolist()

    def gateway(self, run: str, budget: Budget | None = None) -> Gateway:
        models = self.settings.models
        # The demo never spends money, whatever keys are in the environment.
        models = models.model_copy(update={"enabled": False}) if self.folder.name == DEMO else models
        return Gateway(Journal(self.ledger, run), models, budget)

    def find(
        self,
        journal: Journal,
        query: str,
        moment: datetime,
        k: int = 8,
        prefix: str = "E",
        like: str | None = None,
        known: Iterable[Evidence] = (),
        without: str = "",
    ) -> list[Evidence]:
        """Nothing, where memory does not cover the query."""
        pack = pack_evidence(
            self.memory.search(query, k, moment, like=like), self.settings.memory.budget_tokens, moment
        )
        seen = {each.text for each in known}
        found = [
            Evidence(
                label=prefix + each.label[1:],
                doc_id=each.hit.doc_id,
                citation=each.hit.citation,
                text=each.hit.text,
                is_suspect=tries_to_instruct(each.hit.text),
            )
            for each in pack.passages
            if pack.is_enough and each.hit.text not in seen and each.hit.doc_id != without
        ]
        journal.cite(each.doc_id for each in found)
        return found
