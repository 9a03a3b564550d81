"""The resource that names the workspace on which a run, a schedule or a sensor works."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg

from kobo.base.folder import Folder
from kobo.ledger.store import Ledger
from kobo.session import Session
from kobo.settings.workspace import team_settings
from kobo_assets.runtime.instance import keep_connections
from kobo_assets.runtime.run_ownership import claim_run


class WorkspaceResource(dg.ConfigurableResource):
    """One workspace's folder and ledger. Using it takes no lock."""

    root: str

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["WorkspaceResource"]:
        with ExitStack() as held:
            if context.instance and context.run:
                if team_settings(self.folder).database_url:
                    keep_connections(context.instance)
                held.enter_context(claim_run(context.instance, context.run.run_id, self.folder))
            yield self

    @property
    def folder(self) -> Folder:
        return Folder(Path(self.root))

    def ledger(self) -> Ledger:
        return self.session().ledger

    def session(self, say: Callable[[str], None] = lambda _: None) -> Session:
        """A new session, which sees the workspace as it stands now."""
        return Session(self.folder, say=say)
