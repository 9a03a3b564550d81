"""Does by hand what Dagster's daemon does: ticks a workspace's real sensors, and executes their runs."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import dagster as dg

from kobo.base.folder import Folder
from kobo_assets import graph
from kobo_assets.runtime.dbt_manifest import parsed_manifest

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Daemon:
    def __init__(self, folder, instance=None):
        # dbt takes seconds to parse its project, which is the same for every workspace.
        manifest = parsed_manifest(Folder(Path(tempfile.gettempdir()) / f"kobo-tests-{os.getuid()}"))
        with patch.object(graph, "parsed_manifest", lambda _: manifest):
            self.definitions = graph.build_definitions(folder)
        self.instance = instance or dg.DagsterInstance.ephemeral()
        self._repository = self.definitions.get_repository_def()

    def preview(self, sensor):
        """Evaluate a sensor, as "Preview tick result" does. Gives `run_requests` or a `skip_message`."""
        given = {
            "repository_def": self._repository,
            "resources": {"workspace": self.definitions.resources["workspace"]},
        }
        with dg.build_sensor_context(self.instance, **given) as context:
            return self._repository.get_sensor_def(sensor).evaluate_tick(context)

    def tick(self, sensor):
        """Evaluate a sensor, and execute the runs that it requests."""
        usual = self._repository.get_sensor_def(sensor).targets[0].job_name
        requests = self.preview(sensor).run_requests
        return [self.execute(each.job_name or usual, each.run_config, each.tags) for each in requests]

    def why_not(self, sensor):
        tick = self.preview(sensor)
        assert not tick.run_requests
        return tick.skip_message

    def execute(self, job, config=None, tags=None, **options):
        result = self._repository.get_job(job).execute_in_process(
            _QUIET | dict(config or {}), self.instance, tags=tags, raise_on_error=False, **options
        )
        return Run(result, self.instance)

    def history(self):
        """All that Dagster has kept of its runs, as text."""
        return repr([(run, self.instance.all_logs(run.run_id)) for run in self.instance.get_runs()])


class Run:
    def __init__(self, result, instance):
        self.is_success, self.tags = result.success, instance.get_run_by_id(result.run_id).tags
        self.result = self.tags.get("kobo/result")
        events = [each.dagster_event for each in instance.all_logs(result.run_id) if each.dagster_event]
        self.materialized = [_values(e.materialization) for e in events if e.is_step_materialization]
        self.observed = [
            _values(e.asset_observation_data.asset_observation) for e in events if e.is_asset_observation
        ]
        self.error = "".join(e.step_failure_data.error.message for e in result.get_step_failure_events())


def _values(event):
    assert event.description is None
    assert not any(isinstance(each, dg.MarkdownMetadataValue) for each in event.metadata.values())
    return {
        name: [row.data for row in each.records] if isinstance(each, dg.TableMetadataValue) else each.value
        for name, each in event.metadata.items()
    }


@contextmanager
def later(seconds):
    clock = time.time
    with patch("time.time", lambda: clock() + seconds):
        yield
