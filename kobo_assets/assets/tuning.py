"""Tuning the settings, and watching the champion and its challengers."""

from collections.abc import Sequence
from datetime import datetime

import dagster as dg
import pandas as pd

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.store import Ledger
from kobo.results.credibility.scorer import Scorer
from kobo.serving.published import Published
from kobo.serving.settings_in_force import read_standings
from kobo.settings.workspace import written_settings
from kobo.tracking.links import tuning_link
from kobo.tracking.statuses import in_force_by_model
from kobo.tuning import champion_health
from kobo.tuning.experiments import find_experiments
from kobo.tuning.promotion_table import standings_of
from kobo.tuning.search import TuningResult, tune
from kobo.tuning.settings_contest import Contest
from kobo.tuning.tables import CHALLENGERS, ROLLBACK_TRIGGERS
from kobo.warehouse.snapshot import open_snapshot
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.assets.target_checks import target_checks
from kobo_assets.metadata import Metadata, rows_metadata
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.addresses import address_of
from kobo_assets.runtime.trial_workers import trial_scorer
from kobo_assets.table_steps import table_asset


@table_asset(CHALLENGERS, cadence="weekly")
def challengers(
    scorer: Scorer,
    graded_calls: pd.DataFrame,
    graded_call_versions: pd.DataFrame,
    questions: pd.DataFrame,
    calls: pd.DataFrame,
    promotions: pd.DataFrame,
) -> pd.DataFrame:
    contest = Contest(scorer, graded_calls, graded_call_versions, questions, calls)
    return champion_health.challengers(contest, standings_of(promotions))


@table_asset(ROLLBACK_TRIGGERS, cadence="weekly")
def rollback_triggers(
    scorer: Scorer, graded_calls: pd.DataFrame, review_versions: pd.DataFrame, now: datetime
) -> pd.DataFrame:
    return champion_health.rollback_triggers(scorer, graded_calls, review_versions, now)


rollback_checks = target_checks(
    ROLLBACK_TRIGGERS,
    {
        "resolution_accuracy": "at least the setting tuning.min_resolution_accuracy",
        "override_rate": "at most the setting tuning.max_override_rate",
        "credibility_latency_ms": "at most the setting tuning.max_latency_ms",
    },
    "If this began with a promotion, `kobo rollback` takes it back.",
)


@dg.asset(
    deps=["ledger", "snapshot"], group_name="improving", kinds={"mlflow"}, tags={CADENCE_TAG: "monthly"}
)
def tuning_runs(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Searches for better settings of credibility, calibration and pooling, as MLflow runs with verdicts.

    A best trial is promoted only if it also wins on held-out questions. A promotion is written to the ledger,
    and from there changes the settings of the next refresh, and so every score. No edge shows that, because
    it would close a loop.

    The metadata says what was in force when the search ended. Its link `in_force_now` leads to MLflow, which
    also follows a later `kobo tune`, `kobo rollback` or `kobo undo`.
    """
    snapshot = open_snapshot(workspace.folder)
    if snapshot is None:
        raise KoboError("There is no snapshot to tune on yet. Run `kobo refresh`.")
    score_all = trial_scorer(workspace.folder, snapshot)
    results = tune(
        workspace.folder, workspace.ledger(), Published(snapshot), find_experiments(), score_all=score_all
    )
    for each in results:
        if each.is_promoted:
            context.log.warning(f"{each.model}: {each.outcome}")
    return dg.MaterializeResult(metadata=_searches_metadata(workspace.folder, workspace.ledger(), results))


def _searches_metadata(folder: Folder, ledger: Ledger, results: Sequence[TuningResult]) -> Metadata:
    address = address_of(folder, "MLflow")
    in_force = in_force_by_model(read_standings(ledger), written_settings(folder))
    rows = [
        (each.model, each.verdict.result if each.verdict else "too few outcomes", in_force[each.model])
        for each in results
    ]
    metadata = rows_metadata(len(results), ["model", "result", "in force afterwards"], rows)
    metadata["in_force_now"] = dg.MetadataValue.url(tuning_link(folder, address))
    metadata["promotions"] = sum(each.is_promoted for each in results)
    for each in results:
        metadata |= {each.model: each.outcome, f"{each.model}_in_force": in_force[each.model]}
        if each.run:
            metadata[f"{each.model}_run"] = dg.MetadataValue.url(each.run.link(address))
            # The first of the trials is the settings in force.
            metadata[f"{each.model}_trials"] = len(each.trials[1:])
            metadata |= {f"{each.model}_{name}": value for name, value in each.run.metrics.items()}
    return metadata
