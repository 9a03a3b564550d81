"""The record that each refresh leaves in MLflow."""

import hashlib
import math
import re
from collections.abc import Mapping

from kobo.base.folder import Folder
from kobo.base.plurals_and_lists import counted
from kobo.ledger.store import open_ledger
from kobo.results.verdicts.metrics import TEAM
from kobo.tracking.experiments import REFRESH
from kobo.tracking.ledger_mirror import mirror_ledger
from kobo.tracking.runs import open_run
from kobo.tracking.store import LoggedRun
from kobo.warehouse.snapshot import Snapshot

_UNFIT_FOR_A_NAME = re.compile(r"[^\w\- ]")
_NAME_CHARACTERS = 100


def log_refresh(folder: Folder, snapshot: Snapshot, tags: Mapping[str, str]) -> LoggedRun:
    """Record a snapshot's settings and headline figures as one run, and mend what MLflow says is in force."""
    ledger = {"ledger.entry_id": str(snapshot.entry_id), "ledger.entry_hash": snapshot.entry_hash}
    metrics = snapshot_metrics(snapshot)
    calls, agents = (
        counted(int(metrics["graded_calls"]), "graded call"),
        counted(int(metrics["agents"]), "agent"),
    )
    name = f"{snapshot.computed_at:%Y-%m-%d %H:%M}: {calls}, {agents}"
    with open_run(folder, REFRESH, name, ledger | dict(tags)) as run:
        run.log(snapshot.settings.flattened(), metrics)
    mirror_ledger(folder, open_ledger(folder))
    return run.logged()


def snapshot_metrics(snapshot: Snapshot) -> dict[str, float]:
    scores = snapshot.table("credibility_scores", method=snapshot.settings.credibility.method)
    metrics = {"agents": len(scores), "graded_calls": len(snapshot.table("graded_calls", ["grade"]))}
    for row in snapshot.table("eval_metrics", scope_kind=TEAM).itertuples():
        metrics[str(row.metric)] = row.value
    for row in snapshot.table("calibration_summary", scope_kind=TEAM, confidence="calibrated").itertuples():
        metrics |= {"calibrated_ece": row.ece, "calibrated_brier": row.brier}
    for agent, score in zip(scores["agent"], scores["score"], strict=True):
        metrics[f"credibility/{_metric_name(agent)}"] = score
    return {name: float(value) for name, value in metrics.items() if not math.isnan(value)}


def _metric_name(text: str) -> str:
    """The text in the characters that MLflow allows. If that changes it, a hash keeps it distinct."""
    name = _UNFIT_FOR_A_NAME.sub("_", text)[:_NAME_CHARACTERS]
    return name if name == text else f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"
