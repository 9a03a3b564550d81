"""The table of accuracy, Brier score and calibration error, for each agent and for the team."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.interval_samples import question_shares, sample_of
from kobo.results.numbers.estimate_report import estimate_figures, estimate_metrics
from kobo.results.positions import places_of
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.forecasts.metrics import brier_scores, calibration_error
from kobo.scoring.means import Means, group_means
from kobo.scoring.running_sums import ratio
from kobo.settings import Settings

TEAM = "team"
# Each scope's mean of a value that is given for every call.
MeansOf = Callable[[np.ndarray], Means]

# `evals.work_metrics` adds the rows about tasks and councils, and fills in the status.
EVAL_METRICS = Table(
    "eval_metrics",
    "Accuracy, calibration, grounding, approval, cost and speed: of the team, each agent and each week.",
    [
        Column("metric", "str", "What is measured, such as accuracy, brier or ece.", is_promised=True),
        Column(
            "scope", "str", "team, an agent's name, or an agent's name and an ISO week.", is_promised=True
        ),
        Column("scope_kind", "str", "team, agent or agent_week."),
        Column("value", float, "The metric's value.", is_promised=True),
        Column("low", float, "The lower end of its interval.", is_promised=True),
        Column("high", float, "The upper end of its interval.", is_promised=True),
        Column("n", int, "How many cases it rests on.", is_promised=True),
        Column("target", float, "The value that it should meet, if it has a target.", is_promised=True),
        Column(
            "status",
            "str",
            "With a target: pass, fail, too close to call (the interval spans it), or not enough data.",
        ),
    ],
    key=["metric", "scope", "scope_kind"],
    checks=Suite(required=["metric"], finite=["value"], ordered=[("low", "high")]),
    highlights=Highlights(
        order="n desc, metric", rows="scope_kind = 'team'", figure_by_row=("metric", "value")
    ),
)


def eval_metrics(
    graded_calls: pd.DataFrame, questions: pd.DataFrame, decision_outcomes: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """The rows of `eval_metrics` about calls and decisions. A metric with nothing to measure has none."""
    calls = graded_calls[["made_at", "confidence", "grade", "share", "brier"]].assign(
        place=places_of(graded_calls["question"], questions["question"])
    )
    member, agents = pd.factorize(graded_calls["agent"], sort=True)
    by_agent = sample_of(calls, member, len(agents), questions)
    for_team = _call_metrics(calls, np.zeros_like(member), _team_means(calls, questions), settings)
    for_agents = _call_metrics(calls, member, lambda values: group_means(by_agent, values), settings)
    parts = [
        *(part.assign(scope=TEAM, scope_kind=TEAM) for part in for_team),
        *(
            part.assign(scope=TEAM, scope_kind=TEAM)
            for part in _win_rates(decision_outcomes, calls, questions, settings)
        ),
        *(part.assign(scope=agents, scope_kind="agent") for part in for_agents),
    ]
    return pd.concat([EVAL_METRICS.frame(part[part["n"] > 0]) for part in parts], ignore_index=True)


def number_metrics(calls: pd.DataFrame, questions: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The rows of `eval_metrics` about forecasts of numbers, which are the figures of `estimate_report`."""
    figures = estimate_figures(calls, questions)
    if figures.empty:
        return EVAL_METRICS.frame([])
    member, agents = pd.factorize(figures["agent"], sort=True)
    by_agent = sample_of(figures, member, len(agents), questions)
    scopes: list[tuple[object, str, MeansOf]] = [
        (TEAM, TEAM, _team_means(figures, questions)),
        (agents, "agent", lambda values: group_means(by_agent, values)),
    ]
    parts = pd.concat(
        part.assign(scope=scope, scope_kind=kind)
        for scope, kind, means_of in scopes
        for part in estimate_metrics(figures, means_of, settings)
    )
    return EVAL_METRICS.frame(parts[parts["n"] > 0].reset_index(drop=True))


def _call_metrics(
    calls: pd.DataFrame, scopes: np.ndarray, means_of: MeansOf, settings: Settings
) -> Iterator[pd.DataFrame]:
    level = settings.credibility.interval_level
    confidence, grade = calls["confidence"].to_numpy(float), calls["grade"].to_numpy(float)
    is_stated = ~np.isnan(confidence)
    gaps = means_of(grade - confidence)
    graded, stated = (np.bincount(each, minlength=len(gaps.n)) for each in (scopes, scopes[is_stated]))
    yield _share_rows("accuracy", means_of(grade), level).assign(n=graded)
    brier = calls["brier"].fillna(pd.Series(brier_scores(confidence, grade), calls.index)).to_numpy(float)
    yield _share_rows("brier", means_of(brier), level).assign(n=stated)
    bins, target = settings.metrics.ece_bins, settings.metrics.ece_target
    ece, low, high = calibration_error(
        scopes[is_stated], confidence[is_stated], grade[is_stated], gaps.observations(level), bins, level
    )
    yield pd.DataFrame(
        {"metric": "ece", "value": ece, "low": low, "high": high, "n": stated, "target": target}
    )


def _team_means(calls: pd.DataFrame, questions: pd.DataFrame) -> MeansOf:
    """A function that averages over the team's calls. Each question counts as one observation."""
    by_question = calls.groupby("place")
    asked = by_question.agg(made_at=("made_at", "min"), share=("share", "mean")).reset_index()
    sample, question = (
        sample_of(asked, np.zeros(len(asked), int), 1, questions),
        by_question.ngroup().to_numpy(),
    )

    def means_of(values: np.ndarray) -> Means:
        counts = np.bincount(question, ~np.isnan(values))
        return group_means(sample, ratio(np.bincount(question, np.nan_to_num(values)), counts), counts)

    return means_of


def _win_rates(
    decisions: pd.DataFrame, calls: pd.DataFrame, questions: pd.DataFrame, settings: Settings
) -> Iterator[pd.DataFrame]:
    place = places_of(decisions["question"], questions["question"])
    share = question_shares(calls, len(questions))[place]
    rows = pd.DataFrame({"place": place, "made_at": decisions["decided_at"], "share": share})
    sample = sample_of(rows, decisions["is_paper"].to_numpy(int), 2, questions)
    pnl = decisions["pnl"].to_numpy(float)
    # A decision that neither gained nor lost is neither a win nor a loss.
    means = group_means(sample, np.select([pnl > 0, pnl < 0], [1, 0], np.nan))
    yield _share_rows(["decision_win_rate", "paper_win_rate"], means, settings.credibility.interval_level)


def _share_rows(metric: str | list[str], means: Means, level: float) -> pd.DataFrame:
    low, high = means.bounded_interval(level, 0, 1)
    return pd.DataFrame({"metric": metric, "value": means.mean, "low": low, "high": high, "n": means.n})
