"""What KOBO assumes of the internals of Dagster and dagster-dbt. Run these when either is upgraded."""

import sys

import dagster as dg
import pytest
from dagster_dbt import DbtCliResource
from dagster_dbt.core import resource as dagster_dbt_resource
from sqlalchemy import Pool, event

from kobo.base.folder import Folder
from kobo.settings.workspace import dagster_home
from kobo_assets.resources.dbt import DbtResource
from kobo_assets.runtime.environment import dbt_environment, replaced_environment
from kobo_assets.runtime.instance import open_instance


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "default").create()


def test_events_reuse_one_connection_and_dagsters_own_class_reads_them(folder):
    @dg.asset
    def table():
        return dg.MaterializeResult()

    connections = []

    def note_connection(connection, _):
        connections.append(connection)

    with open_instance(folder) as instance:
        run_id = dg.materialize([table], instance=instance).run_id
        events = instance.all_logs(run_id)
        event.listen(Pool, "connect", note_connection)
        try:
            # The end of a run is written both to the run's database and to the index.
            instance.store_event(events[-1])
        finally:
            event.remove(Pool, "connect", note_connection)
    assert connections == []
    with dg.DagsterInstance.from_config(str(dagster_home(folder))) as plain:
        assert plain.all_logs(run_id) == [*events, events[-1]]
        assert len(plain.fetch_materializations(table.key, limit=5).records) == 1


def test_a_dbt_command_neither_asks_for_the_version_nor_builds_an_adapter(folder, monkeypatch):
    assert {"_cli_version", "_initialize_dbt_core_adapter"} <= vars(DbtCliResource).keys()
    version_commands = []
    monkeypatch.setattr(dagster_dbt_resource, "check_output", version_commands.append)
    # In dbt's place, a program that does nothing.
    resource = DbtResource.of_project().model_copy(update={"global_config_flags": ["-c", "pass"]})
    with replaced_environment(dbt_environment(folder)):
        invocation = resource.cli(["build"], target_path=folder.cache / "target").wait()
    assert invocation.process.args[0] == sys.executable
    assert (version_commands, invocation.adapter, invocation.cli_version.major) == ([], None, 1)
