"""The result table that `evals` builds. `eval_metrics` is declared in `results.verdicts.metrics`."""

from kobo.results.targets import target_table

EVAL_TARGETS = target_table(
    "eval_targets", "The team's metrics against their targets: pass, fail, or not enough data."
)
