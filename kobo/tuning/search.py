"""A search over settings, logged to MLflow, and the promotion of its winner if it holds up later."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.store import Ledger
from kobo.serving.published import Published
from kobo.serving.settings_in_force import ModelVersion, Standing, read_standings, settings_in_force
from kobo.settings.workspace import written_settings
from kobo.tracking.model_registry import mirror_standings
from kobo.tracking.runs import Run, open_run
from kobo.tracking.store import LoggedRun
from kobo.tuning.experiments import Experiment
from kobo.tuning.promotion_and_rollback import promote, register
from kobo.tuning.settings_contest import WINS, Contest
from kobo.tuning.trials import TrialScorer, TrialSpec, contest_of, score_here

TUNING_EXPERIMENT = "tuning"


@dataclass(frozen=True)
class Trial:
    # The settings that the trial changes. It is empty for the trial of the settings in force.
    values: dict[str, Any]
    brier: float


@dataclass(frozen=True)
class TuningResult:
    model: str
    outcome: str
    trials: tuple[Trial, ...] = ()
    run: LoggedRun | None = None
    is_promoted: bool = False


def tune(
    folder: Folder,
    ledger: Ledger,
    published: Published,
    experiments: list[Experiment],
    may_promote: bool = True,
    score_all: TrialScorer = score_here,
) -> list[TuningResult]:
    """Run each experiment on the published results. Its best trial becomes the challenger, and may win."""
    snapshot = published.snapshot
    with FileLock(folder.root / "tuning.lock"):
        if settings_in_force(folder, ledger).flattened() != snapshot.settings.flattened():
            raise KoboError("The settings have changed since the last refresh. Run `kobo refresh` first.")
        version = {"data.entry_id": str(snapshot.entry_id), "data.entry_hash": snapshot.entry_hash}
        tuner = _Tuner(
            folder,
            ledger,
            contest_of(published),
            version,
            may_promote and snapshot.settings.tuning.promotes,
            score_all,
        )
        results = [tuner.run(experiment) for experiment in experiments]
        mirror_standings(folder, read_standings(ledger))
    return results


@dataclass(frozen=True)
class _Tuner:
    folder: Folder
    ledger: Ledger
    contest: Contest
    data_version: dict[str, str]
    may_promote: bool
    score_all: TrialScorer

    def run(self, experiment: Experiment) -> TuningResult:
        model, contest = experiment.model, self.contest
        questions, needed = contest.calls["question"].nunique(), contest.settings.tuning.min_questions
        if questions < needed:
            return TuningResult(
                model, f"Too few outcomes to tune: {questions:,} of the {needed} questions needed."
            )
        cutoff = contest.cutoff()
        if contest.calls["question"][contest.known_by(cutoff)].nunique() < needed / 2:
            return TuningResult(
                model,
                "Too few outcomes were known before the held-out period. `--resolves-after` dates "
                "imported ones.",
            )
        standing = read_standings(self.ledger).get(model, Standing())
        with open_run(self.folder, TUNING_EXPERIMENT, model, self.data_version) as parent:
            # The existing challenger is judged first, since it has more held-out questions than a new one.
            if standing.challenger and self.may_promote:
                outcome, is_promoted = self._judge(standing.challenger, parent)
                if is_promoted:
                    return TuningResult(model, outcome, (), parent.logged(), True)
            trials = self._search(experiment, standing, cutoff, parent)
            best = min(trials, key=lambda trial: trial.brier)
            parent.log(
                {"searched_until": cutoff.isoformat(), **best.values},
                {"brier": best.brier, "brier_in_force": trials[0].brier},
            )
            parent.attach(
                "trials.csv",
                pd.DataFrame([{"brier": each.brier, **each.values} for each in trials])
                .to_csv(index=False)
                .encode(),
            )
            if not best.values:
                return TuningResult(model, "No trial beat the settings in force.", trials, parent.logged())
            # A version holds every setting that differs from the defaults, so a rollback restores them all.
            values = (standing.champion.values if standing.champion else {}) | best.values
            challenger = standing.challenger
            if challenger is None or challenger.values != values:
                challenger = register(self.ledger, model, values, cutoff, parent.run_id)
            outcome, is_promoted = self._judge(challenger, parent)
            return TuningResult(model, outcome, trials, parent.logged(), is_promoted)

    def _search(
        self, experiment: Experiment, standing: Standing, cutoff: datetime, parent: Run
    ) -> tuple[Trial, ...]:
        contest, settings = self.contest, self.contest.settings
        now = settings.flattened()
        drawn = experiment.draw(written_settings(self.folder).pinned(), settings)
        searched = {name: now[name] for values in drawn for name in values}
        retired = [each.values.items() for each in standing.rolled_back]
        fresh = [
            values
            for values in drawn
            if not values.items() <= now.items() and not any(values.items() <= each for each in retired)
        ]
        tried, trials = [{}, *fresh], []
        specs = [TrialSpec(experiment.model, values, cutoff) for values in tried]
        for number, (values, score) in enumerate(zip(tried, self.score_all(contest, specs), strict=True)):
            with parent.child(f"trial {number}" if number else "in force") as child:
                child.log(searched | values, score.metrics)
                child.attach("reliability.png", score.plot)
            # Rounded, so that a tie goes to the settings in force.
            trials.append(Trial(values, round(score.metrics["brier"], 9)))
        return tuple(trials)

    def _judge(self, challenger: ModelVersion, parent: Run) -> tuple[str, bool]:
        """Test the challenger on held-out questions. Returns the outcome, and whether it was promoted."""
        pinned = written_settings(self.folder).pinned()
        values = {name: value for name, value in challenger.values.items() if name not in pinned}
        judgement = self.contest.judge(challenger.model, values, challenger.searched_until)
        figures = {
            "held_out_gain": judgement.gain,
            "held_out_low": judgement.low,
            "held_out_high": judgement.high,
        }
        parent.log({}, {name: value for name, value in figures.items() if np.isfinite(value)})
        if judgement.verdict == WINS and self.may_promote:
            promote(self.ledger, challenger, str(judgement))
            return (
                f"Version {challenger.version} is promoted, and the next refresh uses it. It {judgement}.",
                True,
            )
        return (
            f"Version {challenger.version} is the challenger, and is not promoted. Verdict: {judgement}.",
            False,
        )
