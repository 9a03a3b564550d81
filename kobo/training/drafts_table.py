"""Reviewed drafts as the rows of a table, and back."""

import json

import pandas as pd

from kobo.ledger.reading import Reader
from kobo.oversight.reviewed_drafts import Example, read_examples
from kobo.training.tables import REVIEWED_DRAFTS


def read_reviewed_drafts(reader: Reader) -> pd.DataFrame:
    return REVIEWED_DRAFTS.frame(
        [vars(each) | {"rows": json.dumps(each.rows)} for each in read_examples(reader)]
    )


def examples_in(reviewed_drafts: pd.DataFrame) -> list[Example]:
    """The table's examples. They lack `work`, the evidence and steps behind each draft."""
    return [
        Example(
            **{str(name): value for name, value in row.items()}
            | {"rows": tuple(json.loads(row["rows"])), "work": None}
        )
        for row in reviewed_drafts[REVIEWED_DRAFTS.column_names].to_dict("records")
    ]
