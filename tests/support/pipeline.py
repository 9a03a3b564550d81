"""A workspace whose tables build in a fraction of a second, for tests of what the tables say.

dbt compiles the project once, and its SQL then runs straight in DuckDB, data tests included. The Python
tables are built by the assets' own steps, without Dagster. The tests under assets/ run the same project
through Dagster and dbt themselves.
"""

import os
import tempfile
from functools import cache
from pathlib import Path

from storage import configure

from kobo.base.clock import to_utc
from kobo.base.folder import Folder
from kobo.ledger.store import open_ledger
from kobo.results.credibility.scorer import SCORER_TABLES, Scorer
from kobo.serving.settings_in_force import settings_in_force
from kobo.settings.workspace import written_settings
from kobo.warehouse.compiled_models import build_whole
from kobo.warehouse.loading import load_ledger
from kobo.warehouse.snapshot import publish
from kobo.warehouse.store import open_warehouse
from kobo.workspace import Workspace
from kobo_assets.discovery import run_steps
from kobo_assets.runtime.dbt_manifest import compiled_nodes
from kobo_assets.table_steps import Inputs

PROJECT = Path(__file__).parents[2] / "dbt_project"
MARTS = [path.stem for path in (PROJECT / "models" / "marts").glob("*.sql")]


class Team:
    """`now` is the workspace's clock: set it to record or build at another time."""

    def __init__(self, root, now="2026-12-01", settings=""):
        self.folder = configure(Folder(Path(root)), settings)
        self.now = now
        self.ledger = open_ledger(self.folder, lambda: to_utc(self.now))
        self.workspace = Workspace(self.folder, self.ledger.clock)

    def take(self, kind, source, **options):
        """Import a file, or CSV text."""
        from kobo.importers.importing import ImportOptions, import_file

        if isinstance(source, str):
            text, source = source, self.folder.root / f"{kind}.csv"
            source.write_text("\n".join(line.strip() for line in text.strip().splitlines()) + "\n")
        return import_file(self.ledger, kind, source, ImportOptions(**options), written_settings(self.folder))

    def take_market(self, real_data):
        for series in ("sp500", "vix", "fed_funds"):
            self.take("market", real_data / "market" / f"{series}.csv", series=series)

    def build(self):
        """Load, run dbt, and publish what credibility needs. `self.scorer` and `self[table]` then work."""
        self.settings = settings_in_force(self.folder, self.ledger)
        self._computed = {}
        with open_warehouse(self.folder) as warehouse:
            self.loaded = load_ledger(self.ledger, warehouse, self.settings)
            for node in dbt_nodes():
                self._run_steps(warehouse, node.sources)
                if node.kind == "test":
                    assert warehouse.query(node.sql).empty, node.name
                else:
                    _build(warehouse, node)
            self._run_steps(warehouse, ["teams"])
            self.scorer = Scorer.of_frames(*map(warehouse.read, SCORER_TABLES), self.settings)
            self._run_steps(warehouse, ["team_levels"])
            names = [*MARTS, *self._computed]
            publish(warehouse, self.folder, names, self.settings)
            self.tables = {name: warehouse.read(name) for name in [*names, "raw_errors"]}
        return self

    def compute(self, *names):
        """Result tables by name. Each is built by its asset's step, once for each `build`."""
        with open_warehouse(self.folder) as warehouse:
            self._run_steps(warehouse, names)
        return {name: self._computed[name] for name in names}

    def publish_with(self, tables):
        """Publish these frames, by name, together with the tables of `build`."""
        with open_warehouse(self.folder) as warehouse:
            for name, frame in tables.items():
                if frame is not self._computed.get(name):
                    warehouse.write(name, frame)
            publish(warehouse, self.folder, [*self.tables, *tables], self.settings)

    def __getitem__(self, table):
        return self.tables[table]

    def _run_steps(self, warehouse, names):
        """Run the steps that build these tables, each after the steps that it reads from."""
        inputs = Inputs(
            warehouse, self.workspace.session(), self.settings, warehouse.read, lambda: self.scorer
        )
        run_steps(names, inputs, self._computed)


def build(root, *call_files, **options):
    team = Team(root, **options)
    for source in call_files:
        team.take("calls", source)
    return team.build()


def _build(warehouse, model):
    """Like dbt, this keeps an incremental model's rows about the questions that have not changed."""
    if model.kind == "incremental" and warehouse.has(model.name):
        is_whole = "(select graded_through_row from run_context) = 0"
        run = warehouse.connection.execute
        run(f"delete from {model.name} where {is_whole} or question in (from int_changed_questions)")
        run(f"insert into {model.name} {model.sql}")
    else:
        build_whole(warehouse, model)


@cache
def dbt_nodes():
    return compiled_nodes(Folder(Path(tempfile.gettempdir()) / f"kobo-tests-{os.getuid()}"))
