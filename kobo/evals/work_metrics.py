"""The online metrics of agents' work, for the team, each agent, and each agent's week."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from kobo.evals.tables import EVAL_TARGETS
from kobo.results.targets import FAIL, NOT_ENOUGH_DATA, PASS, TOO_CLOSE
from kobo.results.verdicts.metrics import EVAL_METRICS, TEAM
from kobo.scoring.forecasts.metrics import calibration_error
from kobo.scoring.intervals import wilson_interval

# Each metric's target, as its lowest and highest acceptable value.
TARGETS = {
    "grounding_rate": (0.80, None),
    "assumption_density": (None, 2.5),
    "ece": (None, 0.05),
    "format_compliance": (0.95, None),
    "first_draft_approval": (0.60, None),
    "abstention_rate": (0.05, 0.15),
    "task_completion": (0.70, None),
    "task_cost_usd": (None, 0.08),
    "council_cost_usd": (None, 0.15),
    "task_seconds_p95": (None, 12),
    "council_seconds_p95": (None, 120),
}
_SHARES = (
    "grounding_rate",
    "format_compliance",
    "first_draft_approval",
    "abstention_rate",
    "task_completion",
)
_FEWEST_OBSERVATIONS = 20


def with_work_metrics(
    call_metrics: pd.DataFrame, graded_calls: pd.DataFrame, work_observations: pd.DataFrame
) -> pd.DataFrame:
    """Add the metrics of tasks and councils to `call_metrics`, with each row's target and status."""
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    observed = work_observations.assign(week=work_observations["moment"].dt.strftime("%G-W%V"))
    for metric, agent, week, value in observed[["metric", "agent", "week", "value"]].itertuples(index=False):
        for scope in (
            (TEAM, TEAM),
            *([(agent, "agent"), (f"{agent} {week}", "agent_week")] if agent else []),
        ):
            samples[metric, *scope].append(value)
    rows = [
        (*key, *_estimate(key[0], np.array(values, float)), len(values)) for key, values in samples.items()
    ]
    # Only the columns up to `n` are measured. The target and the status are filled in below.
    measured = EVAL_METRICS.column_names[: EVAL_METRICS.column_names.index("n") + 1]
    work = EVAL_METRICS.frame(pd.DataFrame(rows, columns=measured))
    table = pd.concat([call_metrics, work, _weekly_ece(graded_calls)], ignore_index=True)
    least, most = (
        table["metric"].map({name: pair[side] for name, pair in TARGETS.items()}).astype(float)
        for side in (0, 1)
    )
    most = table["target"].fillna(most)
    # A verdict needs the whole interval on one side of the target.
    is_met, is_missed = (
        ~(table["low"] < least) & ~(table["high"] > most),
        (table["high"] < least) | (table["low"] > most),
    )
    status = np.select(
        [(table["n"] < _FEWEST_OBSERVATIONS) | table["high"].isna(), is_missed, is_met],
        [NOT_ENOUGH_DATA, FAIL, PASS],
        TOO_CLOSE,
    )
    target = least.fillna(most)
    return table.assign(target=target, status=pd.Series(status, dtype="str").where(target.notna()))


def eval_targets(eval_metrics: pd.DataFrame) -> pd.DataFrame:
    """A row for each target, which says whether the team as a whole meets it."""
    team = {row["metric"]: row for row in eval_metrics[eval_metrics["scope_kind"] == TEAM].to_dict("records")}
    rows = []
    for metric in TARGETS:
        rule, limit = _rule_and_limit(metric)
        found = team.get(metric, {"status": NOT_ENOUGH_DATA, "n": 0})
        # The settings can move the target of `ece`, and its status was judged by theirs.
        limit = found.get("target", limit) if metric == "ece" else limit
        rows.append(found | {"check": metric, "rule": rule, "limit": limit})
    return EVAL_TARGETS.frame(rows)


def target_rules() -> dict[str, str]:
    """Each metric's target in words, such as "at most 0.08"."""
    rules = {metric: "{} {:g}".format(*_rule_and_limit(metric)) for metric in TARGETS}
    return rules | {"ece": f"{rules['ece']}, or the setting metrics.ece_target"}


def _rule_and_limit(metric: str) -> tuple[str, float | None]:
    least, most = TARGETS[metric]
    rule = "at most" if least is None else "at least" if most is None else f"from {least:g} to"
    return rule, least if most is None else most


def _estimate(metric: str, values: np.ndarray) -> tuple[float, float, float]:
    """The metric's value and the two ends of its 95% interval."""
    from scipy.stats import quantile_test

    mean, n = float(values.mean()), len(values)
    if metric in _SHARES:
        low, high = wilson_interval(mean, n)
        return mean, float(low), float(high)
    if share := {"p95": 0.95, "median": 0.5}.get(metric.rpartition("_")[2]):
        low, high = quantile_test(values, p=share).confidence_interval()
        return float(np.quantile(values, share)), low, high
    reach = stdtrit(n - 1, 0.975) * values.std(ddof=1) / n**0.5 if n > 1 else np.nan
    return mean, float(np.maximum(mean - reach, 0)), mean + reach


def _weekly_ece(graded_calls: pd.DataFrame) -> pd.DataFrame:
    """Each agent's expected calibration error in each week of the last half year of calls."""
    calls = graded_calls.loc[
        graded_calls["made_at"] > graded_calls["made_at"].max() - pd.Timedelta(weeks=26),
        ["agent", "made_at", "confidence", "grade", "share"],
    ].dropna()
    if calls.empty:
        return EVAL_METRICS.frame([])
    day, days = pd.factorize(calls["made_at"].dt.normalize())
    group, scopes = pd.factorize(calls["agent"] + " " + days.strftime("%G-W%V").array[day])
    value, low, high = calibration_error(
        group,
        calls["confidence"].to_numpy(),
        calls["grade"].to_numpy(),
        np.bincount(group, calls["share"]),
        10,
        0.95,
    )
    return EVAL_METRICS.frame(
        {
            "metric": "ece",
            "scope": scopes,
            "scope_kind": "agent_week",
            "value": value,
            "low": low,
            "high": high,
            "n": np.bincount(group),
        },
    )
