"""Sharing a tuning search's trials among the Celery workers, if there are any."""

import base64
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from kobo.base.folder import Folder
from kobo.serving.published import Published
from kobo.settings.workspace import team_settings
from kobo.tuning.settings_contest import Contest
from kobo.tuning.trials import TrialScore, TrialScorer, TrialSpec, contest_of, score, score_here
from kobo.warehouse.snapshot import Snapshot, open_snapshot
from kobo_assets.runtime.broker import AGENTS_QUEUE, celery_app, count_waiting

TRIAL_TASK = "score_trial"


def trial_scorer(folder: Folder, snapshot: Snapshot) -> TrialScorer:
    """The function that scores trials: with the workers if there is a broker, otherwise in this process."""
    return (
        partial(_score_with_workers, folder, snapshot.version)
        if team_settings(folder).broker_url
        else score_here
    )


def _score_with_workers(
    folder: Folder, version: str, contest: Contest, trials: Sequence[TrialSpec]
) -> list[TrialScore]:
    """Queue every trial, and meanwhile score here, from the last backwards, any that has no result yet.

    The search therefore never waits for a worker that has died.
    """
    # This raises a clear error if the broker cannot be reached.
    count_waiting(folder, AGENTS_QUEUE)
    with celery_app(folder) as app:
        sent = [
            app.send_task(
                TRIAL_TASK, (version, each.model, each.values, each.cutoff.isoformat()), queue=AGENTS_QUEUE
            )
            for each in trials
        ]
        scores = []
        for trial, task in zip(reversed(trials), reversed(sent), strict=True):
            if task.successful() and task.result:
                scores.append(TrialScore(task.result["metrics"], base64.b64decode(task.result["plot"])))
            else:
                task.revoke()
                scores.append(score(contest, trial))
            task.forget()
    return scores[::-1]


def score_on_worker(
    folder: Folder, version: str, model: str, values: dict[str, Any], cutoff: str
) -> dict[str, Any] | None:
    """Score one trial, as JSON values. Returns None if a refresh has replaced the search's snapshot."""
    snapshot = open_snapshot(folder)
    if snapshot is None or snapshot.version != version:
        return None
    found = score(contest_of(Published(snapshot)), TrialSpec(model, values, datetime.fromisoformat(cutoff)))
    return {"metrics": found.metrics, "plot": base64.b64encode(found.plot).decode()}
