"""Links to tables of runs in MLflow's UI, whose own front page asks for a first trace and shows no run."""

from kobo.base.folder import Folder
from kobo.tracking.experiments import REFRESH, TUNING, VERDICTS_VIEW, experiment_id
from kobo.tracking.store import RUN_PAGES, open_client


def runs_link(folder: Folder, address: str) -> str:
    """The link to the tuning runs in the MLflow served at `address`, or to the refreshes if there are none.

    It creates the experiments, so that the link also works in a new workspace.
    """
    if open_client(folder).search_runs([experiment_id(folder, TUNING)], max_results=1):
        return tuning_link(folder, address)
    return _table_link(folder, address, REFRESH)


def tuning_link(folder: Folder, address: str) -> str:
    """The link to the tuning runs, with their verdicts and what is in force."""
    return f"{_table_link(folder, address, TUNING)}&viewStateShareKey={VERDICTS_VIEW}"


def _table_link(folder: Folder, address: str, experiment: str) -> str:
    return f"{address}/#/experiments/{experiment_id(folder, experiment)}/runs?{RUN_PAGES}"
