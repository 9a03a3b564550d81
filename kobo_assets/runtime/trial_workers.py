"""Sharing a search's trials with the workers, where there are any."""

import base64
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from kobo.base.folder import Folder
from kobo.serving.published import Published
from kobo.settings.workspace import team_settings
from kobo.tuning.settings_contest import Contest
from kobo.tuning.trials import Entry, Score, ScoreAll, contest_of, score, score_here
from kobo.warehouse.snapshot import Snapshot, open_snapshot
from kobo_assets.runtime.broker import AGENTS_QUEUE, celery_app, waiting_in

TRIAL_TASK = "score_trial"


def trial_scorer(folder: Folder, snapshot: Snapshot) -> ScoreAll:
    return (
        partial(_score_with_workers, folder, snapshot.version)
        if team_settings(folder).broker_url
        else score_here
    )


def _score_with_workers(
    folder: Folder, version: str, contest: Contest, entries: Sequence[Entry]
) -> list[Score]:
    """Workers take trials from the front and this process from the back, so it never waits for a lost one."""
    # This explains a broker that cannot be reached.
    waiting_in(folder, AGENTS_QUEUE)
    with celery_app(folder) as app:
        sent = [
            app.send_task(
                TRIAL_TASK, (version, each.model, each.values, each.cutoff.isoformat()), queue=AGENTS_QUEUE
            )
            for each in entries
        ]
        scores = []
        for entry, task in zip(reversed(entries), reversed(sent), strict=True):
            if task.successful() and task.result:
                scores.append(Score(task.result["metrics"], base64.b64decode(task.result["plot"])))
            else:
                task.revoke()
                scores.append(score(contest, entry))
            task.forget()
    return scores[::-1]


def score_on_worker(
    folder: Folder, version: str, model: str, values: dict[str, Any], cutoff: str
) -> dict[str, Any] | None:
    """None if a refresh has replaced the snapshot that the search is on."""
    snapshot = open_snapshot(folder)
    if snapshot is None or snapshot.version != version:
        return None
    found = score(contest_of(Published(snapshot)), Entry(model, values, datetime.fromisoformat(cutoff)))
    return {"metrics": found.metrics, "plot": base64.b64encode(found.plot).decode()}
