"""Making MLflow agree with the ledger on what is in force: in the registry, and in the runs' names."""

from collections.abc import Mapping

from filelock import FileLock

from kobo.base.folder import Folder
from kobo.ledger.store import Ledger
from kobo.serving.settings_in_force import Standing, read_standings
from kobo.settings import Settings
from kobo.settings.workspace import written_settings
from kobo.tracking.experiments import DESCRIPTIONS, TUNING, experiment_id
from kobo.tracking.model_registry import mirror_registry
from kobo.tracking.statuses import champion_in_force, in_force_by_model
from kobo.tracking.store import LoggedRun, open_client
from kobo.tracking.version_runs import active_run, mirror_runs


def mirror_ledger(folder: Folder, ledger: Ledger) -> None:
    """Derive all of it anew from the ledger and kobo.toml, and write only what differs.

    So it mends MLflow whatever happened since the last call: an undo, a restore, a kill or a lost store.
    """
    client = open_client(folder)
    with FileLock(folder.mlflow_home / "registry.lock"):
        # Read under the lock, so that a slower process cannot write an older state over a newer one.
        standings, written = read_standings(ledger), written_settings(folder)
        statuses = mirror_runs(client, standings, written)
        mirror_registry(folder, standings, written, statuses)
        experiment_id(folder, TUNING, f"{_headline(folder, standings, written)}\n\n{DESCRIPTIONS[TUNING]}")


def _headline(folder: Folder, standings: Mapping[str, Standing], written: Settings) -> str:
    """What is in force, with links to the runs, which later trials soon push off the table's first page."""
    parts = []
    for model, text in in_force_by_model(standings, written).items():
        champion = champion_in_force(standings.get(model, Standing()), written)
        if champion and (run := active_run(open_client(folder), champion.run_id)):
            page = LoggedRun(run.info.experiment_id, champion.run_id, {}).link(address="")
            # Relative, since MLflow's port can change, and a proxy may serve it under a path.
            parts.append(f"{model}: [{text}]({page.removeprefix('/')})")
        else:
            parts.append(f"{model}: {text}")
    return f"**In force now.** {'; '.join(parts)}."
