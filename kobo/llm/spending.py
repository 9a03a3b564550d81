"""What model calls have cost, summed from their records in the ledger."""

from collections.abc import Collection

import pandas as pd

from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import MODEL_CALL

_SUMMED = ("input_tokens", "output_tokens", "cost_usd")
_TRANSCRIPT = ["at", "step", "model", "status", "cost_usd", "error", "system", "prompt", "reply"]


def spending_by_run(reader: Reader, runs: Collection[str] | None = None) -> pd.DataFrame:
    """The calls, failed calls, tokens and cost of these runs, or of all, in the order that they began."""
    calls = _model_calls(reader, runs)
    return (
        calls.assign(has_failed=calls["status"] != "ok")
        .groupby("run", as_index=False, sort=False)
        .agg(calls=("id", "size"), failed=("has_failed", "sum"), **{name: (name, "sum") for name in _SUMMED})
        .astype({"input_tokens": int, "output_tokens": int, "cost_usd": float})
    )


def latest_spending(reader: Reader, start: int, stop: int) -> pd.DataFrame:
    """`spending_by_run` for the runs in these places, counted from the one that called a model last."""
    places = {run: place for place, run in enumerate(reader.latest_subjects(MODEL_CALL, stop)[start:])}
    return spending_by_run(reader, places).sort_values("run", key=lambda runs: runs.map(places))


def transcript(reader: Reader, run: str) -> pd.DataFrame:
    """Each model call of one run in order, with its prompt and reply."""
    return _model_calls(reader, [run])[_TRANSCRIPT]


def _model_calls(reader: Reader, runs: Collection[str] | None) -> pd.DataFrame:
    return pd.DataFrame(reader.current(MODEL_CALL, runs), columns=list(MODEL_CALL.fields)).sort_values("at")
