"""The tables that `evals` builds. `eval_metrics` is declared in `results.verdicts.metrics`."""

from kobo.results.expectations import Suite
from kobo.results.table import Column, Table
from kobo.results.targets import target_table
from kobo.scoring.running_sums import MOMENT

EVAL_TARGETS = target_table(
    "eval_targets",
    "The team's metrics against their targets: pass, fail, too close to call, or not enough data.",
)
WORK_OBSERVATIONS = Table(
    "work_observations",
    "Each figure in the ledger's tasks, drafts, reviews, councils and model calls, such as one task's cost.",
    [
        Column("metric", "str", "The metric that it counts toward, such as task_cost_usd."),
        Column("agent", "str", "Whose work it was, or empty where only the team has the metric."),
        Column("moment", MOMENT, "When the work was done or reviewed."),
        Column("value", float, "The figure. For a rate, 1 is yes and 0 is no."),
    ],
    checks=Suite(required=["metric", "moment"]),
)
GOLDEN_PROMPTS = Table(
    "golden_prompts",
    "What each golden case asks, so that no dataset trains on it.",
    [
        Column("case", "str", "The case's id."),
        Column("prompt", "str", "Its input."),
    ],
    checks=Suite(required=["prompt"]),
)
