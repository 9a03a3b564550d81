"""Has the installed MLflow evaluate local functions into a database and a file store, below this folder.

It runs as a program of its own, because MLflow keeps its store and its tracing in global state.
"""

import os
import shutil
import sys
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.entities import AssessmentSource
from mlflow.genai.scorers import scorer
from mlflow.metrics import MetricValue, exact_match, make_metric

CITIES = {"France?": "Paris", "Italy?": "Rome", "Peru?": "Lima"}
CASES = [
    {"inputs": {"question": question}, "expectations": {"city": city}, "tags": {"topic": "maps"}}
    for question, city in CITIES.items()
]


@scorer
def is_correct(outputs, expectations):
    return outputs == expectations["city"]


@scorer
def brevity(outputs):
    return 0.5


@scorer
def letters(outputs):
    return len(outputs)


@scorer(name="is_correct")
def fails_on_peru(inputs, outputs, expectations):
    if inputs["question"] == "Peru?":
        raise RuntimeError("The judge is down.")
    return "yes" if outputs == expectations["city"] else "no"


def small(question):
    if question == "Peru?":
        raise RuntimeError("The model is down.")
    return "Paris"


def evaluate_small():
    with mlflow.start_run():
        mlflow.log_params({"model": "small", "temperature": 0.2})
        mlflow.genai.evaluate(CASES, [brevity, is_correct, letters], predict_fn=small)


def evaluate_outputs(name):
    with mlflow.start_run(run_name=name) as run:
        mlflow.genai.evaluate([case | {"outputs": "Rome"} for case in CASES], [fails_on_peru])
    return run.info.run_id


def overrule_france(run_id):
    (trace,) = (
        t for t in mlflow.search_traces(run_id=run_id, return_type="list") if "France" in t.data.request
    )
    (feedback,) = trace.search_assessments(type="feedback")
    source = AssessmentSource("HUMAN", "ann")
    mlflow.override_feedback(
        trace_id=trace.info.trace_id, assessment_id=feedback.assessment_id, value="yes", source=source
    )


def evaluate_table():
    def tone(predictions):
        return MetricValue(scores=[0.25] * len(predictions))

    table = pd.DataFrame(
        {"inputs": list(CITIES), "city": list(CITIES.values()), "said": ["Paris", "Rome", "Quito"]}
    )
    with mlflow.start_run(run_name="classic"):
        metrics = [exact_match(), make_metric(eval_fn=tone, greater_is_better=True)]
        mlflow.models.evaluate(data=table, targets="city", predictions="said", extra_metrics=metrics)


def fill(folder, address):
    folder.mkdir()
    os.chdir(folder)
    mlflow.set_tracking_uri(address)
    mlflow.set_experiment("capitals")
    evaluate_small()
    shutil.copytree(folder, f"{folder}-early")
    evaluate_small()
    overrule_france(evaluate_outputs("ready"))
    mlflow.delete_run(evaluate_outputs("deleted"))
    evaluate_table()
    # Ordinary use, which nobody evaluated.
    mlflow.trace(small)("Spain?")


def forbid_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("These stores are made with no network.")


if __name__ == "__main__":
    sys.addaudithook(forbid_network)
    # Each trace is then stored by the time that its call returns.
    os.environ["MLFLOW_ENABLE_ASYNC_TRACE_LOGGING"] = "false"
    root = Path.cwd()
    fill(root / "database", f"sqlite:///{root}/database/mlflow.db")
    fill(root / "files", (root / "files/mlruns").as_uri())
    # Unloading MLflow's modules takes seconds, and nothing is left to write.
    os._exit(0)
