"""The workspace that a run, a schedule or a sensor works on."""

from pathlib import Path

import dagster as dg

from kobo.home import Folder
from kobo.ledger.store import Ledger


class WorkspaceResource(dg.ConfigurableResource):
    """One workspace's folder and ledger. Using it takes no lock."""

    root: str

    @property
    def folder(self) -> Folder:
        return Folder(Path(self.root))

    def ledger(self) -> Ledger:
        return Ledger(self.folder.create().ledger_file)
