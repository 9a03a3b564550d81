"""Training, testing, promoting and rolling back the LoRA adapter that serves model tier T4."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kobo.base.clock import stamp
from kobo.base.errors import KoboError
from kobo.llm.local_model import LocalModel
from kobo.records.ledger_schema import REVIEW
from kobo.serving.settings_in_force import read_standings
from kobo.session import Session
from kobo.tracking.experiments import TRAINING
from kobo.tracking.ledger_mirror import mirror_ledger
from kobo.tracking.runs import open_run
from kobo.tracking.statuses import PROMOTED, REJECTED
from kobo.training.lora import Measurements, Rows, fit_probe, measure, train_adapter
from kobo.training.session_export import export_reviews
from kobo.tuning.promotion_and_rollback import promote, register, roll_back

ADAPTER = "adapter"
_FEWEST_HELD_OUT = 10
_PREFERENCE_SLACK, _MAX_GENERAL_LOSS_RATIO = 0.05, 1.10
_APPROVAL_FALL, _FEWEST_REVIEWS = 0.05, 30


@dataclass(frozen=True)
class AdapterResult:
    version: int
    before: dict[str, float]
    after: dict[str, float]
    # The regression checks that the adapter failed. It is promoted if there are none.
    failures: list[str]


def regressions(before: Measurements, after: Measurements) -> list[str]:
    """The ways in which the adapter measured in `after` is worse than what serves now."""
    old, new = before.figures(), after.figures()
    checks = {
        "its held-out loss is no lower": new["held_out_loss"] < old["held_out_loss"],
        "it prefers rejected answers more often": new.get("preference_accuracy", 0)
        >= old.get("preference_accuracy", 0) - _PREFERENCE_SLACK,
        "it has forgotten how to write other things": new["general_loss"]
        <= _MAX_GENERAL_LOSS_RATIO * old["general_loss"],
    }
    return [failure for failure, holds in checks.items() if not holds]


def train_and_gate(
    session: Session,
    base: str,
    steps: int,
    learning_rate: float,
    most_measured: int,
    given: Path | None = None,
) -> AdapterResult:
    """Train an adapter, or take the `given` one, and promote it if it passes the regression suite.

    It must beat the adapter that serves now, or the base model if there is none.
    """
    models = session.settings.models
    serving = LocalModel(base, models.t4_adapter if models.t4_base == base else "")
    # The adapter rewords drafts. Calls would teach it to answer questions, which is another job.
    datasets = export_reviews(session)

    def rows(kind: str, split: str) -> Rows:
        paths = datasets["path"][(datasets["kind"] == kind) & (datasets["split"] == split)]
        return [
            json.loads(line)
            for path in paths
            for line in Path(path).read_text(encoding="utf-8").split("\n")
            if line
        ]

    held_out = rows("sft", "test")[-most_measured:], rows("dpo", "test")[-most_measured:]
    if sum(map(len, held_out)) < _FEWEST_HELD_OUT:
        raise KoboError(
            f"Too few reviewed drafts to test an adapter on: {_FEWEST_HELD_OUT} held-out rows are "
            "needed. See `kobo export`."
        )
    session.say("Measuring what serves now...")
    before = measure(serving, *held_out)
    del serving
    versions = {
        f"data.{row.kind}": row.version for row in datasets.itertuples() if row.kind in ("sft", "dpo")
    }
    with open_run(session.folder, TRAINING, base, versions) as run:
        path = given.resolve() if given else session.folder.root / "adapters" / run.run_id
        if not given:
            session.say("Training...")
            train_adapter(base, rows("sft", "train"), rows("dpo", "train"), path, steps, learning_rate)
        session.say("Running the regression suite...")
        after = measure(candidate := LocalModel(base, str(path)), *held_out)
        figures, failures = after.figures(), regressions(before, after)
        if not given and not failures and held_out[1] and (pairs := rows("dpo", "train")[-most_measured:]):
            figures["probe_auc"] = fit_probe(candidate, pairs, held_out[1], path)
        run.log(
            {"base": base, "steps": steps, "learning_rate": learning_rate},
            figures | {f"before_{name}": value for name, value in before.figures().items()},
        )
        for file in path.glob("adapter_*"):
            run.attach(file.name, file.read_bytes())
    version = register(
        session.ledger,
        ADAPTER,
        {"models.t4_base": base, "models.t4_adapter": str(path)},
        session.now(),
        run.run_id,
    )
    verdict = f"It failed: {'; '.join(failures)}." if failures else "It passed the regression suite."
    if not failures:
        promote(session.ledger, version, verdict)
    run.tag({"result": REJECTED if failures else PROMOTED, "verdict": verdict})
    mirror_ledger(session.folder, session.ledger)
    return AdapterResult(version.version, before.figures(), figures, failures)


def roll_back_if_approval_fell(session: Session) -> str:
    """Roll the adapter back if reviewers approve less since its promotion. Returns the reason, or else ""."""
    standing = read_standings(session.ledger).get(ADAPTER)
    if standing is None or standing.champion is None or standing.changed_at is None:
        return ""
    with session.ledger.read() as reader:
        reviews = sorted(
            reader.current(REVIEW, reader.subjects_with(REVIEW, "was_flagged")),
            key=lambda each: each["reviewed_at"],
        )
    is_later = np.array([each["reviewed_at"] > stamp(standing.changed_at) for each in reviews], bool)
    approved = np.array([each["verdict"] in ("approved", "minor_revision") for each in reviews], float)
    before, after = approved[~is_later][-200:], approved[is_later]
    if min(len(before), len(after)) < _FEWEST_REVIEWS or before.mean() - after.mean() < _APPROVAL_FALL - 1e-9:
        return ""
    why = f"The adapter was rolled back: approval fell from {before.mean():.0%} to {after.mean():.0%}."
    roll_back(session.ledger, ADAPTER, why)
    mirror_ledger(session.folder, session.ledger)
    return why
