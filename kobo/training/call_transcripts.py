"""The prompts and responses of graded calls, read from the ledger as plain text."""

import json
import re

import pandas as pd

from kobo.importers.chat_messages import plain_exchange
from kobo.importers.documents.formats import storable
from kobo.ledger.reading import Reader
from kobo.training.tables import CALL_TRANSCRIPTS

# The special tokens of Gemma's, ChatML's and Llama 3's chat templates.
_TEXT_START = re.compile(r"\A\s*(?:<bos>|<s>|<\|begin_of_text\|>)*")
_TURN_START = re.compile(
    r"(?:<start_of_turn>|<\|im_start\|>|<\|start_header_id\|>)(system|user|assistant|model)(?:<\|end_header_id\|>)?"
)
_TURN_END = re.compile(r"(?:<end_of_turn>|<\|im_end\|>|<\|eot_id\|>)\s*\Z")


def read_transcripts(reader: Reader, calls: pd.DataFrame) -> pd.DataFrame:
    """The texts of those `calls` that are graded, less any that have been undone or erased."""
    wanted = calls["transcript_row"][calls["state"] == "graded"].dropna().astype(int).tolist()
    removed = reader.removed_rows()
    rows = [
        (
            row.id,
            *map(storable, plain_exchange(_without_template(row.fields["prompt"]), row.fields["response"])),
        )
        for row in reader.rows_with_ids(each for each in wanted if each not in removed)
    ]
    return CALL_TRANSCRIPTS.frame(sorted(rows))


def _without_template(prompt: str) -> str:
    """Turn a prompt that was logged inside a chat template into messages, since a trainer adds its own."""
    before, *parts = _TURN_START.split(_TEXT_START.sub("", prompt))
    if before or not parts:
        return prompt
    turns = zip(parts[::2], parts[1::2], strict=True)
    return json.dumps([{"role": role, "content": _TURN_END.sub("", text)} for role, text in turns])
