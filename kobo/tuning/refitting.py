"""Refitting the router, the confidence weights and the retrieval weights from reviewed tasks.

Each is fitted on the earlier tasks, and promoted only if it wins on the later ones.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from kobo.agents.tasks.planning import learned_complexity
from kobo.agents.tasks.running import Work
from kobo.agents.verification.verifier import with_confidence
from kobo.base.clock import naive_utc, to_utc
from kobo.memory.keywords import key_words
from kobo.memory.search import Memory
from kobo.oversight.reviewed_drafts import Example, read_examples
from kobo.scoring.paired_tests import DO_NOT_SHIP, SHIP, Comparison, decide, paired_test
from kobo.serving.settings_in_force import ModelVersion, Standing, read_standings
from kobo.session import Session
from kobo.settings import Settings
from kobo.settings.workspace import written_settings
from kobo.tracking.experiments import TUNING
from kobo.tracking.ledger_mirror import mirror_ledger
from kobo.tracking.runs import Run, open_run
from kobo.tracking.statuses import HELD_BACK, NOT_PROMOTED, PROMOTED, REJECTED
from kobo.tuning.promotion_and_rollback import promote, register
from kobo.tuning.settings_contest import Judgement
from kobo.tuning.verdict_log import Verdict, log_verdict

FEWEST_TASKS = 50
_SIGNALS = ("coverage", "consistency", "unflagged", "token_probability")
_MOST_SEARCHES = 150
Values = dict[str, Any]


def refit(session: Session) -> dict[str, str]:
    """Refit each model and promote those that win. Returns a sentence on the outcome, by model."""
    with session.ledger.read() as reader:
        tasks = [each for each in read_examples(reader) if each.work]
    if len(tasks) < FEWEST_TASKS:
        return dict.fromkeys(
            _MODELS, f"Too few of KOBO's own tasks are reviewed: {len(tasks)} of {FEWEST_TASKS}."
        )
    cut, outcomes = int(len(tasks) * (1 - session.settings.tuning.held_out_share)), {}
    earlier, later = tasks[:cut], tasks[cut:]
    standings, pinned = read_standings(session.ledger), written_settings(session.folder).pinned()
    for model, (fit, score) in _MODELS.items():
        values = {name: value for name, value in fit(session, earlier).items() if name not in pinned}
        standing = standings.get(model, Standing())
        already_judged = [each.values for each in standing.versions.values() if each != standing.challenger]
        if not values or values in already_judged:
            outcomes[model] = "Nothing new was learned."
            continue
        in_force = score(session, session.settings, later)
        refitted = score(session, session.settings.changed(values), later)
        (result,) = decide([paired_test(in_force, refitted)], session.settings.tuning.min_gain)
        with open_run(session.folder, TUNING, f"unfinished: {model}", {}) as run:
            version = register(session.ledger, model, values, _reviewed_at(earlier[-1]), run.run_id)
            verdict = _promote_if_it_won(session, version, result)
            run.log({"verdict": result.verdict}, {"p_value": result.p_value})
            log_verdict(run, verdict, session.now(), session.settings.tuning.min_gain)
            _log_tasks(run, "fit", earlier)
            _log_tasks(run, "held out", later)
        outcomes[model] = verdict.sentence
    mirror_ledger(session.folder, session.ledger)
    return outcomes


def _promote_if_it_won(session: Session, version: ModelVersion, test: Comparison) -> Verdict:
    evidence = f"a gain of {test.gain:+.4f} ({test.low:+.4f} to {test.high:+.4f}) on {test.n} later tasks"
    if test.verdict == SHIP and session.settings.tuning.promotes:
        promote(session.ledger, version, evidence)
        result, role = PROMOTED, "promoted"
    else:
        result = {SHIP: HELD_BACK, DO_NOT_SHIP: REJECTED}.get(test.verdict, NOT_PROMOTED)
        role = "the challenger"
    judgement = Judgement(test.verdict, test.gain, test.low, test.high, test.n)
    return Verdict(
        version.model, result, f"Version {version.version} is {role}, with {evidence}.", version, judgement
    )


def _log_tasks(run: Run, use: str, tasks: Sequence[Example]) -> None:
    moments = [_reviewed_at(each) for each in tasks]
    run.log_dataset(use, {"reviewed tasks": len(tasks)}, min(moments), max(moments))


def _reviewed_at(task: Example) -> datetime:
    return naive_utc(to_utc(task.reviewed_at))


def _works(tasks: Sequence[Example]) -> list[Work]:
    return [each.work for each in tasks if each.work]


def _were_right(tasks: Sequence[Example]) -> np.ndarray:
    return np.array(
        [each.verdict in ("approved", "minor_revision") and not each.was_found_wrong for each in tasks]
    )


def _fit_router(_: Session, tasks: Sequence[Example]) -> Values:
    """Learn which words of a goal predict a hard task, meaning one whose draft was not good enough."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    if len(set(_were_right(tasks))) < 2:
        return {}
    # A word that few goals share could be a name, and settings are shown in many places.
    words = CountVectorizer(
        analyzer=lambda text: [*key_words(text), ""], binary=True, min_df=5, max_features=100
    )
    model = LogisticRegression(fit_intercept=False).fit(
        words.fit_transform(each.prompt for each in tasks), ~_were_right(tasks)
    )
    return {
        "models.router_words": dict(
            zip(words.get_feature_names_out(), model.coef_[0].round(3).tolist(), strict=True)
        )
    }


def _score_router(_: Session, settings: Settings, tasks: Sequence[Example]) -> np.ndarray:
    """For each task, the negative Brier score of its predicted complexity."""
    said = [
        learned_complexity(each.prompt, settings.models) or work.route.complexity
        for each, work in zip(tasks, _works(tasks), strict=True)
    ]
    return -((np.array(said) - ~_were_right(tasks)) ** 2)


def _fit_confidence(_: Session, tasks: Sequence[Example]) -> Values:
    """Weigh the confidence signals by non-negative least squares against the reviewers' verdicts."""
    from sklearn.linear_model import LinearRegression

    signals = [
        [min(part.output.signals.get(name, 1) for part in work.parts) for name in _SIGNALS]
        for work in _works(tasks)
    ]
    weights = LinearRegression(positive=True).fit(signals, _were_right(tasks)).coef_
    return (
        {
            f"gates.{name}_weight": round(float(weight / weights.sum()), 3)
            for name, weight in zip(_SIGNALS, weights, strict=True)
        }
        if weights.sum() > 1e-9
        else {}
    )


def _score_confidence(_: Session, settings: Settings, tasks: Sequence[Example]) -> np.ndarray:
    """For each task, the negative Brier score of its least confident part."""
    said = [
        min(
            with_confidence(part.output.model_copy(deep=True), settings.gates).confidence or 0
            for part in work.parts
        )
        for work in _works(tasks)
    ]
    return -((np.array(said) - _were_right(tasks)) ** 2)


def _fit_retrieval(session: Session, tasks: Sequence[Example]) -> Values:
    from sklearn.model_selection import ParameterGrid

    grid = [
        {},
        *ParameterGrid(
            {
                "memory.entity_weight": [0.3, 0.8],
                "memory.causal_weight": [0.4, 0.8],
                "memory.semantic_weight": [0, 0.4],
            }
        ),
    ]
    return max(
        grid,
        key=lambda values: np.nansum(
            _score_retrieval(session, session.settings.changed(values), tasks[-_MOST_SEARCHES:])
        ),
    )


def _score_retrieval(session: Session, settings: Settings, tasks: Sequence[Example]) -> np.ndarray:
    """For each accepted task, the mean reciprocal rank of the documents that its work relied on."""
    memory, scores = Memory(session.folder, session.ledger, settings.memory), np.full(len(tasks), np.nan)
    for place, (each, work, was_right) in enumerate(
        zip(tasks, _works(tasks), _were_right(tasks), strict=True)
    ):
        if was_right and work.sources:
            found = [
                hit.doc_id
                for hit in memory.search(each.prompt, 10, _reviewed_at(each))
                if hit.doc_id != each.task
            ]
            scores[place] = np.mean(
                [1 / (found.index(name) + 1) if name in found else 0 for name in work.sources]
            )
    return scores


_MODELS: dict[str, tuple[Callable[..., Values], Callable[..., np.ndarray]]] = {
    "router": (_fit_router, _score_router),
    "confidence": (_fit_confidence, _score_confidence),
    "retrieval": (_fit_retrieval, _score_retrieval),
}
