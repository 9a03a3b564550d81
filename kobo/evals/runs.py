"""An evaluation or a comparison as a whole: its summary, its verdict and its record in MLflow."""

from collections.abc import Mapping, Sequence

import pandas as pd

from kobo.evals.golden_cases import Case
from kobo.evals.systems import METRICS, MODEL_METRICS, RETRIEVAL, System
from kobo.llm.budget import Budget
from kobo.scoring.comparison import decide, paired
from kobo.scoring.intervals import wilson_interval
from kobo.session import Session
from kobo.tracking.runs import open_run

LEFT_OUT = f"Left out, since they need a model: {', '.join(MODEL_METRICS)}, and the baselines B0 to B4."


def run_systems(
    session: Session, systems: Sequence[System], cases: Sequence[Case], budget_usd: float
) -> dict[str, pd.DataFrame]:
    budget = Budget(
        session.ledger, f"eval:{session.now()}", budget_usd, session.settings.models.month_budget_usd
    )
    shared = [case for case in cases if all(system.fits(case) for system in systems)]
    results = {}
    for system in systems:
        session.say(f"Running {system.name} on {len(shared)} cases...")
        results[system.name] = system.run(shared, budget)
    return results


def summary(results: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = [
        (name, metric, values.mean(), *map(float, wilson_interval(values.mean(), len(values))), len(values))
        for name, scores in results.items()
        for metric in METRICS
        if len(values := scores[metric].dropna())
    ]
    return pd.DataFrame(rows, columns=["system", "metric", "value", "low", "high", "n"])


def compared(results: Mapping[str, pd.DataFrame], least_gain: float) -> pd.DataFrame:
    """Each system against the first, on the share of cases passed."""
    (base_name, base), *others = results.items()
    verdicts = decide(
        [paired(base["passed"].to_numpy(), scores["passed"].to_numpy()) for _, scores in others], least_gain
    )
    return pd.DataFrame(
        [
            {"system": name, "against": base_name, **vars(each)}
            for (name, _), each in zip(others, verdicts, strict=True)
        ]
    )


def log_evaluation(
    session: Session, results: Mapping[str, pd.DataFrame], verdicts: pd.DataFrame | None = None
) -> None:
    figures = summary(results)
    with open_run(session.folder, "evaluation", " against ".join(reversed(list(results))), {}) as parent:
        for name, scores in results.items():
            with parent.child(name) as run:
                own = figures[figures["system"] == name]
                run.log(
                    {"system": name, "cases": len(scores)},
                    dict(zip(own["metric"], own["value"], strict=True)),
                )
                for row in (
                    [] if verdicts is None else verdicts[verdicts["system"] == name].to_dict("records")
                ):
                    run.log(
                        {"verdict": row["verdict"]},
                        {figure: row[figure] for figure in ("gain", "low", "high", "p_value")},
                    )


def nightly(session: Session, cases: Sequence[Case]) -> tuple[pd.DataFrame, str]:
    """The summary, and what was left out. It spends only what evals.nightly_budget_usd allows."""
    budget_usd, has_model = session.settings.evals.nightly_budget_usd, session.gateway("check").has_model
    is_paid = has_model and budget_usd > 0
    results = run_systems(
        session, [System(name, session) for name in (RETRIEVAL, "B3")[: 1 + is_paid]], cases, budget_usd
    )
    log_evaluation(session, results)
    return summary(
        results
    ), "" if is_paid else LEFT_OUT + " Set evals.nightly_budget_usd to run B3." * has_model
