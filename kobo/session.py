"""One open workspace: its ledger, settings in force, published scores and memory.

Every front end, Dagster step and agent is given a `Session`, so that all of them see the same things.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from kobo.base.clock import Clock, Moment, naive_utc, system_clock, to_utc
from kobo.base.errors import KoboError
from kobo.base.folder import DEMO, Folder
from kobo.serving.latest import Latest, Served, has_lost_records
from kobo.serving.published import Published
from kobo.settings import Settings
from kobo.settings.workspace import written_settings
from kobo.warehouse.snapshot import current_version, open_snapshot

# Loaded on first use, so that reading a score does not wait for SQLAlchemy or a model's SDK.
if TYPE_CHECKING:
    from kobo.ledger.store import Ledger
    from kobo.llm.budget import Budget
    from kobo.llm.gateway import Gateway
    from kobo.memory.search import Memory

log = logging.getLogger("kobo")


@dataclass
class _Opened:
    """What is slow to open, and so passes from a session to those that renew it."""

    ledger: "Ledger | None" = None
    published: Published | None = None
    memory: "Memory | None" = None
    latest: Latest = field(default_factory=Latest)


class Session:
    """The settings and scores are read once, so that one command, page or council sees one state of them.

    A long-lived program calls `renewed` before each piece of work. `say` is told of each stage of it.
    """

    def __init__(
        self, folder: Folder, clock: Clock = system_clock, say: Callable[[str], None] = log.info
    ) -> None:
        self.folder, self.clock, self.say = folder, clock, say
        self._opened = _Opened()

    def renewed(self, say: Callable[[str], None] | None = None) -> "Session":
        """A session that sees every refresh, promotion and change of kobo.toml up to now."""
        session = Session(self.folder, self.clock, say or self.say)
        session._opened = self._opened
        return session

    def with_settings(self, settings: Settings, memory: "Memory | None" = None) -> "Session":
        """A session for trying other settings, or another memory, without changing the workspace's."""
        session = self.renewed()
        session.settings = settings
        if memory is not None:
            session.memory = memory
        return session

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def ledger(self) -> "Ledger":
        """Opening it creates the workspace, if there is none yet."""
        if self._opened.ledger is None:
            from kobo.ledger.store import open_ledger

            self._opened.ledger = open_ledger(self.folder, self.clock)
        return self._opened.ledger

    @cached_property
    def settings(self) -> Settings:
        """The settings in force, tuned champions included. Reading them creates no ledger."""
        from kobo.ledger.store import has_ledger
        from kobo.serving.settings_in_force import settings_in_force

        if not has_ledger(self.folder):
            return written_settings(self.folder)
        return settings_in_force(self.folder, self.ledger)

    @cached_property
    def memory(self) -> "Memory":
        from kobo.memory.search import Memory

        memory = self._opened.memory
        if memory is None or memory.settings != self.settings.memory:
            memory = self._opened.memory = Memory(self.folder, self.ledger, self.settings.memory)
        return memory

    @cached_property
    def published(self) -> Published | None:
        """The results of the last refresh, or None before the first."""
        published = self._opened.published
        if published is None or published.snapshot.version != current_version(self.folder):
            snapshot = open_snapshot(self.folder)
            published = self._opened.published = Published(snapshot) if snapshot else None
        return published

    @cached_property
    def scores(self) -> Served:
        """The newest scores: the last refresh's, with every grade that has come or gone since."""
        return self._served(with_open_calls=False)

    @cached_property
    def everything(self) -> Served:
        """The same with the newest open calls too, which takes longer where there are any."""
        return self._served(with_open_calls=True)

    def live(self, with_open_calls: bool = False) -> tuple[Published, bool]:
        """The newest results for a caller, and whether they are provisional.

        It is an error if there are none, and a warning if they are stale.
        """
        served = self.everything if with_open_calls or self.scores.published is None else self.scores
        if served.staleness:
            self._opened.latest.warn_once(self.published, served.staleness)
        if served.published is None:
            raise KoboError(
                f"The workspace {self.name!r} has no results yet, as it holds no calls. Record some, or run "
                f"`kobo import calls FILE -w {self.name}`."
            )
        return served.published, served.is_provisional

    def results(self) -> Published:
        """The checked results of the last refresh: an error if there are none, and a warning if stale.

        Once something that they rest on has been taken back, the newest results are given in their place.
        """
        if (published := self.published) is None:
            raise KoboError(
                f"The workspace {self.name!r} has no results yet. Run `kobo refresh -w {self.name}`."
            )
        if has_lost_records(self.folder, published.snapshot, lambda: self.ledger):
            return self.live(with_open_calls=True)[0]
        if warning := self._opened.latest.staleness(self.folder, published, lambda: self.ledger, self.now()):
            self._opened.latest.warn_once(published, warning)
        return published

    def _served(self, with_open_calls: bool) -> Served:
        if self.published is None and not self.folder.exists():
            return Served(None)
        return self._opened.latest.served(
            self.folder,
            self.published,
            lambda: self.ledger,
            lambda: self.settings,
            self.clock,
            with_open_calls,
        )

    def now(self) -> datetime:
        return naive_utc(self.clock())

    def moment(self, as_of: Moment | None) -> datetime:
        """The time that `as_of` names, where a date alone means its end. None means now."""
        return self.now() if as_of is None else naive_utc(to_utc(as_of, is_end_of_day=True))

    def gateway(self, run: str, budget: "Budget | None" = None) -> "Gateway":
        """The way to call a model. Calls are checkpointed under the name `run`."""
        from kobo.ledger.checkpoints import Checkpoints
        from kobo.llm.gateway import Gateway

        models = self.settings.models
        # The demo never spends money, whatever keys are in the environment.
        models = models.model_copy(update={"enabled": False}) if self.name == DEMO else models
        return Gateway(Checkpoints(self.ledger, run), models, budget)
