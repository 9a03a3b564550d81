"""Naming the run that found each tuned version for what has since become of that version."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from kobo.serving.settings_in_force import Standing
from kobo.settings import Settings
from kobo.tracking.experiments import TRAINING, TUNING, changed_tags
from kobo.tracking.runs import RUN_NAME, set_tags
from kobo.tracking.statuses import (
    IN_FORCE,
    PARTLY_IN_FORCE,
    REJECTED,
    ROLLED_BACK,
    UNDONE,
    UNDONE_HISTORY,
    history_of,
    status_of,
)

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_GREEN, _RED, _GREY = "#2f855a", "#c53030", "#a0aec0"
_COLOURS = {IN_FORCE: _GREEN, PARTLY_IN_FORCE: _GREEN, REJECTED: _RED, ROLLED_BACK: _RED}


def status_tags(status: str, subject: str) -> dict[str, str]:
    """A run's status, with the name and the colour that show it in a list of runs."""
    # The status comes first, since the UI cuts a name short.
    return {
        RUN_NAME: f"{status}: {subject}",
        "status": status,
        "mlflow.runColor": _COLOURS.get(status, _GREY),
    }


def version_tags(status: str, model: str, version: int | str) -> dict[str, str]:
    """The tags of the one run that found this version."""
    return status_tags(status, f"{model} v{version}") | {"model": model, "version": str(version)}


def mirror_runs(
    client: "MlflowClient", standings: Mapping[str, Standing], written: Settings
) -> dict[tuple[str, int], str]:
    """Bring each version's run up to date. Returns the statuses, by model and version."""
    unclaimed, statuses = _runs_with_a_version(client), {}
    for model, standing in standings.items():
        roles = standing.roles()
        for number, version in standing.versions.items():
            run = unclaimed.pop(version.run_id, None) or active_run(client, version.run_id)
            result = run.data.tags.get("result") if run else None
            status = statuses[model, number] = status_of(version, standing, written, result)
            if run:
                more = {"role": roles[number], "history": history_of(version, standing)}
                _update(client, run, version_tags(status, model, number) | more)
    for run in unclaimed.values():
        tags = version_tags(UNDONE, run.data.tags["model"], run.data.tags["version"])
        _update(client, run, tags | {"role": "none", "history": UNDONE_HISTORY})
    return statuses


def _runs_with_a_version(client: "MlflowClient") -> "dict[str, Run]":
    experiments = [found for name in (TUNING, TRAINING) if (found := client.get_experiment_by_name(name))]
    runs = client.search_runs(
        [each.experiment_id for each in experiments],
        "tags.version != '' and tags.model != '' and tags.status != ''",
    )
    return {run.info.run_id: run for run in runs}


def active_run(client: "MlflowClient", run_id: str) -> "Run | None":
    """The run, unless a user has deleted it or it was lost with an earlier store."""
    from mlflow.exceptions import MlflowException

    try:
        run = client.get_run(run_id)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
    return run if run.info.lifecycle_stage == "active" else None


def _update(client: "MlflowClient", run: "Run", tags: Mapping[str, str]) -> None:
    if changed := changed_tags(run.data.tags, tags):
        set_tags(client, run.info.run_id, changed)
