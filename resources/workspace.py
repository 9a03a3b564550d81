"""The workspace that a run, a schedule or a sensor works on."""

from collections.abc import Callable
from pathlib import Path

import dagster as dg

from kobo.agents.desk import Desk
from kobo.home import Folder
from kobo.learning.promotions import settings_in_force
from kobo.ledger.store import Ledger


class WorkspaceResource(dg.ConfigurableResource):
    """One workspace's folder and ledger. Using it takes no lock."""

    root: str

    @property
    def folder(self) -> Folder:
        return Folder(Path(self.root))

    def ledger(self) -> Ledger:
        return Ledger(self.folder.create().ledger_file)

    def desk(self, say: Callable[[str], None] = lambda _: None) -> Desk:
        ledger = self.ledger()
        return Desk(self.folder, ledger, settings_in_force(self.folder, ledger), say)
