"""A search over settings, logged to MLflow, and the promotion of its winner if it holds up later."""

from collections.abc import Sequence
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
from kobo.serving.settings_in_force import (
    ModelVersion,
    Standing,
    differences,
    read_standings,
    settings_in_force,
)
from kobo.settings.workspace import written_settings
from kobo.tracking.experiments import TUNING
from kobo.tracking.ledger_mirror import mirror_ledger
from kobo.tracking.runs import RUN_NAME, Run, open_run
from kobo.tracking.statuses import HELD_BACK, NO_BETTER_TRIAL, NOT_PROMOTED, PROMOTED, REJECTED
from kobo.tracking.store import LoggedRun
from kobo.tuning.experiments import Experiment, in_words
from kobo.tuning.promotion_and_rollback import promote, register
from kobo.tuning.settings_contest import LOSES, WINS, Contest
from kobo.tuning.trials import TrialScorer, TrialSpec, contest_of, score_here
from kobo.tuning.verdict_log import Verdict, log_verdict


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
    # None if there were too few outcomes to search.
    verdict: Verdict | None = None

    @property
    def is_promoted(self) -> bool:
        return self.verdict is not None and self.verdict.is_promoted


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
        try:
            return [tuner.run(experiment) for experiment in experiments]
        finally:
            # One experiment may have promoted its winner before the next one failed.
            mirror_ledger(folder, ledger)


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
        if model == "pooling" and not contest.calls[["answer", "probability"]].notna().any(axis=None):
            return TuningResult(model, "There is no pool of choices to tune: the calls have no answers.")
        cutoff = contest.cutoff()
        if contest.calls["question"][contest.known_by(cutoff)].nunique() < needed / 2:
            return TuningResult(
                model,
                "Too few outcomes were known before the held-out period. `--resolves-after` dates "
                "imported ones.",
            )
        standing = read_standings(self.ledger).get(model, Standing())
        with open_run(self.folder, TUNING, f"unfinished: {model}", self.data_version) as run:
            # The existing challenger is judged first, since it has more held-out questions than a new one.
            retest = self._judge(standing.challenger) if standing.challenger and self.may_promote else None
            if retest and retest.is_promoted:
                self._log(run, retest)
                return TuningResult(model, retest.sentence, (), run.logged(), retest)
            trials = self._search(experiment, standing, cutoff, run)
            best = _best_of(trials)
            if best.values:
                # A version holds all that differs from the defaults, so a rollback restores all of it.
                values = (standing.champion.values if standing.champion else {}) | best.values
                challenger = standing.challenger
                if challenger is None or challenger.values != values:
                    challenger = register(self.ledger, model, values, cutoff, run.run_id)
                verdict = self._judge(challenger)
            else:
                verdict = Verdict(model, NO_BETTER_TRIAL, "No trial beat the settings in force.")
            self._log(run, verdict, [trials[0].brier - each.brier for each in trials[1:]])
            if retest and retest.version != verdict.version:
                with run.child(f"unfinished: {model}") as child:
                    self._log(child, retest)
            return TuningResult(model, verdict.sentence, trials, run.logged(), verdict)

    def _search(
        self, experiment: Experiment, standing: Standing, cutoff: datetime, parent: Run
    ) -> tuple[Trial, ...]:
        """Score the settings in force and then each trial, as child runs."""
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
        tried, trials, children = [{}, *fresh], [], []
        specs = [TrialSpec(experiment.model, values, cutoff) for values in tried]
        for number, (values, score) in enumerate(zip(tried, self.score_all(contest, specs), strict=True)):
            name = (
                f"trial {number}: {in_words(differences(values, now))}" if number else "baseline: no change"
            )
            with parent.child(name) as child:
                child.log(searched | values, score.metrics)
                child.attach("reliability.png", score.plot)
            children.append((child, name))
            # Rounded, so that a tie goes to the settings in force.
            trials.append(Trial(values, round(score.metrics["brier"], 9)))
        best = _best_of(trials)
        child, name = children[trials.index(best)]
        child.tag({"best_trial": "true", RUN_NAME: f"best in search, {name}"})
        parent.log({"searched_until": cutoff.isoformat(), "trials": len(fresh), **best.values}, {})
        table = pd.DataFrame([{"brier": each.brier, **each.values} for each in trials])
        parent.attach("trials.csv", table.to_csv(index=False).encode())
        self._log_calls(parent, "search", contest.known_by(cutoff))
        return tuple(trials)

    def _judge(self, challenger: ModelVersion) -> Verdict:
        """Test the challenger on held-out questions, and promote it if it wins and that is allowed."""
        pinned = written_settings(self.folder).pinned()
        values = {name: value for name, value in challenger.values.items() if name not in pinned}
        judgement = self.contest.judge(challenger.model, values, challenger.searched_until)
        if judgement.verdict == WINS and self.may_promote:
            promote(self.ledger, challenger, str(judgement))
            result = PROMOTED
            sentence = f"Version {challenger.version} is promoted, and in force from now. It {judgement}."
        else:
            result = {WINS: HELD_BACK, LOSES: REJECTED}.get(judgement.verdict, NOT_PROMOTED)
            sentence = (
                f"Version {challenger.version} is the challenger, and is not promoted. Verdict: {judgement}."
            )
        return Verdict(challenger.model, result, sentence, challenger, judgement)

    def _log(self, run: Run, verdict: Verdict, search_gains: Sequence[float] = ()) -> None:
        log_verdict(run, verdict, self.ledger.clock(), self.contest.settings.tuning.min_gain, search_gains)
        if verdict.version:
            self._log_calls(run, "held out", self.contest.asked_after(verdict.version.searched_until))

    def _log_calls(self, run: Run, use: str, is_used: np.ndarray) -> None:
        calls = self.contest.calls.loc[is_used, ["question", "made_at"]]
        if len(calls):
            counts = {"calls": len(calls), "questions": calls["question"].nunique()}
            run.log_dataset(use, counts, calls["made_at"].min(), calls["made_at"].max())


def _best_of(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.brier)
