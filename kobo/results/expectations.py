"""What must be true of a table before it is used or published, as Great Expectations suites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from kobo.market.regimes import REGIMES
from kobo.records.record_types import MARKET_SERIES, VERDICTS
from kobo.results.credibility.scorer import METHODS
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME

if TYPE_CHECKING:
    from kobo.warehouse.store import Warehouse

_LARGEST_FLOAT = 1.79e308
# A weighted mean of ones can miss 1 in its last digit.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Suite:
    """Only `required` minds a missing value, since an unrated agent has no score."""

    unique: Sequence[str] = ()
    required: Sequence[str] = ()
    shares: Sequence[str] = ()
    counts: Sequence[str] = ()
    finite: Sequence[str] = ()
    one_of: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Pairs of columns of which the first never exceeds the second.
    ordered: Sequence[tuple[str, str]] = ()

    @property
    def columns(self) -> list[str]:
        paired = [name for pair in self.ordered for name in pair]
        return sorted(
            {*self.unique, *self.required, *self.shares, *self.counts, *self.finite, *self.one_of, *paired}
        )


@dataclass(frozen=True)
class Verdict:
    expectations: int
    failures: list[str]


_REGIME = {"regime": (*REGIMES, UNKNOWN_REGIME)}
_INTERVAL = [("low", "high")]

SUITES = {
    "raw_calls": Suite(
        required=["question", "agent"],
        shares=["confidence", "probability"],
        counts=["cost_usd", "latency_seconds"],
    ),
    "raw_grades": Suite(required=["question", "agent"], shares=["correct"]),
    "raw_reviews": Suite(required=["agent", "reviewed_at"], one_of={"verdict": VERDICTS}),
    "raw_market_values": Suite(required=["date"], finite=["value"], one_of={"series": MARKET_SERIES}),
    "market_regimes": Suite(unique=["date"], required=["date", "regime"], one_of=_REGIME),
    "regime_versions": Suite(required=["known_at", "regime"], one_of=_REGIME),
    "credibility_scores": Suite(
        unique=["agent", "method"],
        required=["agent", "n"],
        shares=["score", "low", "high"],
        counts=["n"],
        one_of={"method": METHODS},
        ordered=_INTERVAL,
    ),
    "credibility_history": Suite(
        required=["date", "score", "low", "high"], shares=["score", "low", "high"], ordered=_INTERVAL
    ),
    "team_levels": Suite(required=["valid_from", "level", "lineup"], shares=["level"]),
    "adaptive_fits": Suite(required=["noise", "spread"], shares=["real_share"]),
    "backtests": Suite(required=["measure", "value"], ordered=_INTERVAL),
    "calibrators": Suite(required=["fitted_at", "calibrator"], shares=["trust"]),
    "calibrated_calls": Suite(
        required=["question", "agent", "calibrated", "is_answered"], shares=["calibrated"]
    ),
    "calibration_summary": Suite(required=["scope", "brier"], shares=["ece", "brier", "miscalibration"]),
    "abstention_thresholds": Suite(required=["valid_from", "reason"], shares=["alpha", "threshold"]),
    "abstention_curve": Suite(
        shares=["coverage", "error", "error_bound"], ordered=[("error", "error_bound")]
    ),
    "pooled_forecasts": Suite(required=["question", "answer", "probability"], shares=["probability"]),
    "near_copies": Suite(unique=["agent", "other"], shares=["similarity"]),
    "pool_fits": Suite(required=["fitted_at", "slope", "intercept"], finite=["slope", "intercept"]),
    "autonomy_scores": Suite(unique=["agent", "task_type"], required=["score", "tier"], shares=["low"]),
    "eval_targets": Suite(unique=["check"], required=["status", "limit"]),
    "finetune_datasets": Suite(unique=["kind", "split"], required=["version", "path"], counts=["rows"]),
    "training_triggers": Suite(unique=["training"], counts=["have", "to_go"]),
    "team_preferences": Suite(required=["advice", "evidence"], counts=["n"]),
    "overdue_questions": Suite(unique=["question"], required=["symbol", "date"]),
    "challengers": Suite(unique=["model"], required=["version", "verdict"], ordered=_INTERVAL),
    "rollback_triggers": Suite(unique=["check"], required=["status", "limit"]),
    "credibility_trends": Suite(unique=["agent"], required=["agent", "direction"], shares=["p_value"]),
    "accuracy_by_context": Suite(
        required=["agent", "accuracy"], shares=["accuracy", "low", "high"], ordered=_INTERVAL
    ),
    "override_rates": Suite(
        unique=["agent"], shares=["rate", "factor", "person_right_rate"], ordered=[("overrides", "reviews")]
    ),
    "decision_outcomes": Suite(
        unique=["question"], required=["question", "is_paper"], finite=["pnl"], shares=["risk"]
    ),
    "shapley_attributions": Suite(required=["question", "agent", "game", "value"], finite=["value"]),
    "credit_by_agent": Suite(
        unique=["agent", "game", "is_paper", "unit"], required=["total"], finite=["total"], ordered=_INTERVAL
    ),
    "agent_synergy": Suite(required=["agent", "other", "mean"], finite=["mean"]),
    "elo_ratings": Suite(required=["agent", "rating"], finite=["rating"], counts=["n"]),
    "eval_metrics": Suite(
        unique=["metric", "scope", "scope_kind"], required=["metric"], finite=["value"], ordered=_INTERVAL
    ),
    "agent_report": Suite(
        unique=["agent"],
        required=["agent", "verdict"],
        shares=["credibility", "accuracy", "base_rate", "failure_rate"],
        ordered=[*_INTERVAL, ("base_edge_low", "base_edge_high")],
    ),
}


def check_table(warehouse: "Warehouse", table: str) -> Verdict:
    suite = SUITES[table]
    return check_frame(warehouse.read(table, *suite.columns), suite)


def check_frame(frame: pd.DataFrame, suite: Suite) -> Verdict:
    import great_expectations as gx

    expectations = _expectations(suite)
    batch = _batch_definition().get_batch({"dataframe": frame})
    outcome = batch.validate(gx.ExpectationSuite("table", expectations), result_format="BASIC")
    return Verdict(len(expectations), [_failure(result) for result in outcome.results if not result.success])


@cache
def _batch_definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )

    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(config, mode="ephemeral").data_sources.add_pandas("warehouse")
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("rows")


def _expectations(suite: Suite) -> list[Any]:
    from great_expectations import expectations as gxe

    def between(names: Sequence[str], low: float, high: float, rule: str) -> list[Any]:
        return [
            gxe.ExpectColumnValuesToBeBetween(
                column=name, min_value=low, max_value=high, description=f"{name} {rule}"
            )
            for name in names
        ]

    found = [
        *(
            gxe.ExpectColumnValuesToNotBeNull(column=name, description=f"{name} is set")
            for name in suite.required
        ),
        *between(suite.shares, -_ROUNDING, 1 + _ROUNDING, "is from 0 to 1"),
        *between(suite.counts, 0, _LARGEST_FLOAT, "is not negative"),
        *between(suite.finite, -_LARGEST_FLOAT, _LARGEST_FLOAT, "is finite"),
        *(
            gxe.ExpectColumnValuesToBeInSet(
                column=name, value_set=list(values), description=f"{name} is one of {', '.join(values)}"
            )
            for name, values in suite.one_of.items()
        ),
        *(
            gxe.ExpectColumnPairValuesAToBeGreaterThanB(
                column_A=larger,
                column_B=smaller,
                or_equal=True,
                ignore_row_if="either_value_is_missing",
                description=f"{smaller} is at most {larger}",
            )
            for smaller, larger in suite.ordered
        ),
    ]
    rule = f"no two rows have the same {', '.join(suite.unique)}"
    if len(suite.unique) == 1:
        found.append(gxe.ExpectColumnValuesToBeUnique(column=suite.unique[0], description=rule))
    elif suite.unique:
        found.append(gxe.ExpectCompoundColumnsToBeUnique(column_list=list(suite.unique), description=rule))
    return found


def _failure(result: Any) -> str:
    count = result.result.get("unexpected_count")
    found = "could not be checked" if count is None else f"fails for {count:,} row{'s' * (count != 1)}"
    return f'"{result.expectation_config.description}" {found}'
