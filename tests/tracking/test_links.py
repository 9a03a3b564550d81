from urllib.parse import parse_qs

from kobo.base.folder import Folder
from kobo.tracking.experiments import DESCRIPTION, REFRESH, TUNING, experiment_id
from kobo.tracking.links import runs_link
from kobo.tracking.runs import open_run
from kobo.tracking.store import open_client


def test_the_link_opens_the_refreshes_until_there_are_tuning_runs(tmp_path):
    folder = Folder(tmp_path).create()

    def opened():
        path, _, query = runs_link(folder, "http://here").partition("?")
        experiment = path.removeprefix("http://here/#/experiments/").removesuffix("/runs")
        return open_client(folder).get_experiment(experiment), parse_qs(query)

    experiment, query = opened()
    assert (experiment.name, query) == (REFRESH, {"workflowType": ["machine_learning"]})
    assert experiment.tags["mlflow.experimentKind"] == "custom_model_development"
    open_client(folder).set_experiment_tag(experiment_id(folder, REFRESH), DESCRIPTION, "My own words")
    assert opened()[0].tags[DESCRIPTION] == "My own words"

    with open_run(folder, TUNING, "a search", {}):
        experiment, query = opened()
    assert experiment.name == TUNING
    assert "tags.`verdict`" in experiment.tags[f"mlflow.sharedViewState.{query['viewStateShareKey'][0]}"]
