"""The result tables that `exporting` and `preferences` build."""

from kobo.results.expectations import Suite
from kobo.results.table import Column, Table

FINETUNE_DATASETS = Table(
    "finetune_datasets",
    "Each dataset's files, by the hash of their content.",
    [
        Column("kind", "str", "The kind of dataset, such as dpo.", is_promised=True),
        Column("version", "str", "The hash of the dataset's content.", is_promised=True),
        Column("split", "str", "train or test.", is_promised=True),
        Column("path", "str", "The JSONL file that holds this split.", is_promised=True),
        Column("rows", int, "How many rows the file has.", is_promised=True),
    ],
    key=["kind", "split"],
    checks=Suite(required=["version", "path"], counts=["rows"]),
)
TRAINING_TRIGGERS = Table(
    "training_triggers",
    "How far off each kind of training is.",
    [
        Column("training", "str", "dpo, persona or router."),
        Column("counts", "str", "What it needs enough of, such as preference pairs."),
        Column("have", int, "How many of them there are."),
        Column("needed", int, "How many it needs."),
        Column("to_go", int, "How many are still missing."),
    ],
    key=["training"],
    checks=Suite(counts=["have", "to_go"]),
)
TEAM_PREFERENCES = Table(
    "team_preferences",
    "What reviewers keep changing and how estimates lean, with the evidence. It goes into prompts.",
    [
        Column("agent", "str", "The agent that the advice is for, or empty for everyone."),
        Column("advice", "str", "The sentence that goes into prompts."),
        Column("evidence", "str", "How many edits or estimates support it."),
        Column("n", int, "How many were examined."),
    ],
    checks=Suite(required=["advice", "evidence"], counts=["n"]),
)
