"""The result tables that `champion_health` builds."""

from kobo.results.expectations import Suite
from kobo.results.table import Column, Table
from kobo.results.targets import target_table

CHALLENGERS = Table(
    "challengers",
    "Each challenger in shadow, against the settings in force, on questions that its search never saw.",
    [
        Column(
            "model", "str", "The group of settings that is challenged: credibility, calibration or pooling."
        ),
        Column("version", int, "Its number, which MLflow's registry has as the tag ledger_version."),
        Column("verdict", "str", "How it compares with the settings in force."),
        Column("gain", float, "How far it lowered the Brier score."),
        Column("low", float, "The lower end of its interval."),
        Column("high", float, "The upper end of its interval."),
        Column("questions", int, "How many questions it was judged on."),
    ],
    key=["model"],
    checks=Suite(required=["version", "verdict"], ordered=[("low", "high")]),
)
ROLLBACK_TRIGGERS = target_table(
    "rollback_triggers", "The signs that the settings in force should be rolled back."
)
