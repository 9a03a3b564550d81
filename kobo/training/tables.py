"""The tables of training: the texts that are copied from the ledger, and what is made of them."""

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table

REVIEWED_DRAFTS = Table(
    "reviewed_drafts",
    "Each task's last review, with its prompt and draft. It holds prose, so it is not published.",
    [
        Column("task", "str", "The task or question that was reviewed."),
        Column("agent", "str", "Who wrote the draft."),
        Column("verdict", "str", "approved, minor_revision, major_revision, rejected or overridden."),
        Column("reviewed_at", "str", "When it was reviewed, in ISO 8601."),
        Column("prompt", "str", "What the agent was asked."),
        Column("draft", "str", "What it wrote."),
        Column("final", "str", "What the reviewer accepted. Empty for a rejection with no rewrite."),
        Column(
            "route", "str", "The type and tier of KOBO's own task, as JSON. Empty for work done elsewhere."
        ),
        Column("was_found_wrong", bool, "Whether an error was found after its approval."),
        Column("cites_private", bool, "Whether it draws on a private document."),
        Column("rows", "str", "The ledger rows behind it, as a JSON list."),
    ],
    key=["task", "agent"],
)
CALL_TRANSCRIPTS = Table(
    "call_transcripts",
    "The prompt and response of each graded call that has both. It holds prose, so it is not published.",
    [
        Column("transcript_row", int, "The ledger row, as in the column of this name in calls."),
        Column("prompt", "str", "What the agent was asked, as plain text."),
        Column("response", "str", "What it replied, as plain text."),
    ],
    key=["transcript_row"],
)
FINETUNE_DATASETS = Table(
    "finetune_datasets",
    "The files of each fine-tuning dataset, made from reviewed drafts or from right and wrong calls.",
    [
        Column(
            "kind",
            "str",
            "The type of dataset. Some are made from reviews, such as dpo (preferred and rejected "
            "drafts). Three are made from graded calls: calls/sft (right replies), calls/dpo (pairs of a "
            "right and a wrong reply) and calls/unpaired (single replies, each labelled right or wrong).",
            is_promised=True,
        ),
        Column("version", "str", "The hash of the dataset's content.", is_promised=True),
        Column("split", "str", "train or test.", is_promised=True),
        Column("path", "str", "The JSONL file that holds this split.", is_promised=True),
        Column("rows", int, "How many rows the file has.", is_promised=True),
    ],
    key=["kind", "split"],
    checks=Suite(required=["version", "path"], counts=["rows"]),
    highlights=Highlights(
        order="rows desc, kind",
        figures={
            "training rows": "sum(rows) filter (split = 'train')",
            "test rows": "sum(rows) filter (split = 'test')",
        },
    ),
)
TRAINING_TRIGGERS = Table(
    "training_triggers",
    "How far off each kind of training is. Datasets from calls do not count toward it.",
    [
        Column("training", "str", "dpo, persona or router."),
        Column("counts", "str", "What it needs enough of, such as preference pairs."),
        Column("have", int, "How many of them there are."),
        Column("needed", int, "How many it needs."),
        Column("to_go", int, "How many are still missing."),
    ],
    key=["training"],
    checks=Suite(counts=["have", "to_go"]),
    highlights=Highlights(figure_by_row=("counts", "have")),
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
