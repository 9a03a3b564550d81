"""One evaluation: running systems over the same cases, comparing them, and logging the result in MLflow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from kobo.base.errors import KoboError
from kobo.evals.golden_cases import Case
from kobo.evals.systems import METRICS, MODEL_METRICS, RETRIEVAL, System
from kobo.llm.budget import Budget
from kobo.scoring.intervals import wilson_interval
from kobo.scoring.paired_tests import decide, paired_test
from kobo.session import Session
from kobo.tracking.experiments import EVALUATION
from kobo.tracking.runs import open_run

_LEFT_OUT = f"Left out, since they need a model: {', '.join(MODEL_METRICS)}, and the baselines B0 to B4."


@dataclass(frozen=True)
class Evaluation:
    # For each system by name, a row of metrics for each case.
    scores: dict[str, pd.DataFrame]
    # Each system's mean of each metric, with its interval.
    summary: pd.DataFrame
    # Each later system against the first. None if the systems were not compared.
    verdicts: pd.DataFrame | None
    # A sentence that names what could not be measured without a model, or "".
    left_out: str

    def failed_cases(self, system: str) -> list[str]:
        scores = self.scores[system]
        return scores["case"][scores["passed"] == 0].tolist()


def chosen_systems(session: Session, names: Sequence[str], at_least: int = 1) -> list[System]:
    """The named systems. With no names it is B3 if there is a model, and otherwise retrieval."""
    names = names or ["B3" if session.gateway("check").has_model else RETRIEVAL]
    systems = [System(name, session) for name in names]
    if len(set(names)) < max(len(names), at_least):
        raise KoboError("Name different systems, such as B1 B3.")
    return systems


def evaluate(
    session: Session,
    systems: Sequence[System],
    cases: Sequence[Case],
    budget_usd: float,
    *,
    compares: bool = True,
) -> Evaluation:
    """Run each system on the cases that all of them can take, within one budget, and log the result."""
    month_budget_usd = session.settings.models.month_budget_usd
    budget = Budget(session.ledger, f"eval:{session.now()}", budget_usd, month_budget_usd)
    shared = [case for case in cases if all(system.fits(case) for system in systems)]
    scores = {}
    for system in systems:
        session.say(f"Running {system.name} on {len(shared)} cases...")
        scores[system.name] = system.run(shared, budget)
    has_verdicts = compares and len(scores) > 1
    evaluation = Evaluation(
        scores=scores,
        summary=_summary(scores),
        verdicts=_verdicts(scores, session.settings.evals.min_effect) if has_verdicts else None,
        left_out=_LEFT_OUT if all(system.baseline == RETRIEVAL for system in systems) else "",
    )
    _log_in_mlflow(session, evaluation)
    return evaluation


def nightly(session: Session, cases: Sequence[Case]) -> tuple[pd.DataFrame, str]:
    """The nightly evaluation's summary, and what it left out. It spends at most evals.nightly_budget_usd."""
    budget_usd, has_model = session.settings.evals.nightly_budget_usd, session.gateway("check").has_model
    names = [RETRIEVAL, "B3"] if has_model and budget_usd > 0 else [RETRIEVAL]
    evaluation = evaluate(session, chosen_systems(session, names), cases, budget_usd, compares=False)
    advice = " Set evals.nightly_budget_usd to run B3." if evaluation.left_out and has_model else ""
    return evaluation.summary, evaluation.left_out + advice


def _summary(results: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = [
        (name, metric, values.mean(), *map(float, wilson_interval(values.mean(), len(values))), len(values))
        for name, scores in results.items()
        for metric in METRICS
        if len(values := scores[metric].dropna())
    ]
    return pd.DataFrame(rows, columns=["system", "metric", "value", "low", "high", "n"])


def _verdicts(results: Mapping[str, pd.DataFrame], least_gain: float) -> pd.DataFrame:
    """A paired test of each later system against the first, on the share of cases passed."""
    (base_name, base), *others = results.items()
    verdicts = decide(
        [paired_test(base["passed"].to_numpy(), scores["passed"].to_numpy()) for _, scores in others],
        least_gain,
    )
    return pd.DataFrame(
        [
            {"system": name, "against": base_name, **vars(each)}
            for (name, _), each in zip(others, verdicts, strict=True)
        ]
    )


def _run_name(evaluation: Evaluation) -> str:
    """The verdicts if the systems were compared, and otherwise how many cases each passed."""
    if evaluation.verdicts is not None:
        rows = evaluation.verdicts.itertuples()
        return "; ".join(f"{row.verdict}: {row.system} against {row.against}" for row in rows)
    return "; ".join(
        f"{name}: {scores['passed'].sum():.0f} of {scores['passed'].count()} passed"
        for name, scores in evaluation.scores.items()
    )


def _log_in_mlflow(session: Session, evaluation: Evaluation) -> None:
    summary, verdicts = evaluation.summary, evaluation.verdicts
    verdict_of = {} if verdicts is None else {row["system"]: row for row in verdicts.to_dict("records")}
    with open_run(session.folder, EVALUATION, _run_name(evaluation), {}) as parent:
        for name, scores in evaluation.scores.items():
            with parent.child(name) as run:
                own = summary[summary["system"] == name]
                figures = dict(zip(own["metric"], own["value"], strict=True))
                run.log({"system": name, "cases": len(scores)}, figures)
                if row := verdict_of.get(name):
                    gain = {figure: row[figure] for figure in ("gain", "low", "high", "p_value")}
                    run.log({"verdict": row["verdict"]}, gain)
