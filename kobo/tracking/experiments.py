"""The workspace's MLflow experiments: what each one holds, and how MLflow's UI opens it."""

import json
from collections.abc import Mapping

from filelock import FileLock

from kobo.base.folder import Folder
from kobo.tracking.store import artifact_root, open_client

REFRESH, TUNING, EVALUATION = "refresh", "tuning", "evaluation"
TRAINING, MODEL_CALLS = "training", "model calls"
# The tag that MLflow's UI shows as the description of an experiment or a run. It is read as Markdown.
DESCRIPTION = "mlflow.note.content"
# The saved view of the tuning runs. Without one, the UI's table of runs has no column of tags or metrics.
VERDICTS_VIEW = "verdicts"

DESCRIPTIONS = {
    REFRESH: "One run for each refresh: the settings that it used, the team's metrics and each agent's "
    "credibility. Searches for better settings are in the experiment `tuning`.",
    TUNING: "One run for each search for better settings, or refit from reviewed tasks. Its name begins with "
    "what became of it. A best trial is promoted only if it also wins on held-out questions.",
    EVALUATION: "One run for each evaluation on test cases, with a child run for each system. Where systems "
    "are compared, the name gives the verdict of a paired test against the first.",
    TRAINING: "One run for each LoRA adapter. Its name begins with what became of it. Metrics that begin "
    "with `before_` are those of the model that it had to beat.",
    MODEL_CALLS: "One trace for each council, task or evaluation that called a model: timings, tokens and "
    "cost, and none of the text.",
}
_VERDICT_COLUMNS = {
    "attributes.`Run Name`": 380,
    "metrics.`held_out_gain`": 130,
    "tags.`verdict`": 900,
    "attributes.`Dataset`": 300,
    "attributes.`Models`": 150,
}


def experiment_id(folder: Folder, name: str, description: str | None = None) -> str:
    """The id of the experiment of this name, which is created or undeleted if need be.

    It keeps the description that it has, which may be a user's own, unless one is given.
    """
    client = open_client(folder)
    with FileLock(folder.mlflow_home / "store.lock"):
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            created = client.create_experiment(name, (artifact_root(folder) / name).as_uri())
            experiment = client.get_experiment(created)
        elif experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        wanted = _usual_tags(name) | experiment.tags | ({DESCRIPTION: description} if description else {})
        for key, value in changed_tags(experiment.tags, wanted).items():
            client.set_experiment_tag(experiment.experiment_id, key, value)
        return experiment.experiment_id


def changed_tags(stored: Mapping[str, str], wanted: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in wanted.items() if stored.get(key) != value}


def _usual_tags(name: str) -> dict[str, str]:
    # The kind decides whether the UI opens the experiment at its runs or at its traces.
    kind = "genai_development" if name == MODEL_CALLS else "custom_model_development"
    tags = {"mlflow.experimentKind": kind}
    if name in DESCRIPTIONS:
        tags[DESCRIPTION] = DESCRIPTIONS[name]
    if name == TUNING:
        columns = list(_VERDICT_COLUMNS)
        view = {"selectedColumns": columns[1:], "columnOrder": columns, "columnWidths": _VERDICT_COLUMNS}
        tags[f"mlflow.sharedViewState.{VERDICTS_VIEW}"] = json.dumps(view)
    return tags
