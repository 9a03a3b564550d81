"""The workspace that a run, a schedule or a sensor works on."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg

from kobo.agents.desk import Desk
from kobo.home import Folder
from kobo.learning.promotions import settings_in_force
from kobo.ledger.store import Ledger, open_ledger
from kobo_assets.claims import claimed
from kobo_assets.instance import keep_connections


class WorkspaceResource(dg.ConfigurableResource):
    """One workspace's folder and ledger. Using it takes no lock."""

    root: str

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["WorkspaceResource"]:
        with ExitStack() as held:
            if context.instance and context.run:
                if self.folder.team().database_url:
                    keep_connections(context.instance)
                held.enter_context(claimed(context.instance, context.run.run_id, self.folder))
            yield self

    @property
    def folder(self) -> Folder:
        return Folder(Path(self.root))

    def ledger(self) -> Ledger:
        return open_ledger(self.folder)

    def desk(self, say: Callable[[str], None] = lambda _: None) -> Desk:
        ledger = self.ledger()
        return Desk(self.folder, ledger, settings_in_force(self.folder, ledger), say)
