"""The only table steps that read the ledger. Each copies what the raw tables lack, for other steps to read.

Each takes `run_context`, so it runs after the load and reads no further than the entry that was loaded.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from kobo.evals.golden_cases import read_golden_prompts
from kobo.evals.tables import GOLDEN_PROMPTS, WORK_OBSERVATIONS
from kobo.evals.work_observations import read_observations
from kobo.ledger.earlier_reader import EarlierReader
from kobo.ledger.reading import Reader
from kobo.session import Session
from kobo.training.call_transcripts import read_transcripts
from kobo.training.drafts_table import read_reviewed_drafts
from kobo.training.tables import CALL_TRANSCRIPTS, REVIEWED_DRAFTS
from kobo.tuning.promotion_table import PROMOTIONS, read_promotions
from kobo_assets.table_steps import table_asset


@table_asset(WORK_OBSERVATIONS, is_published=False)
def work_observations(session: Session, run_context: pd.DataFrame) -> pd.DataFrame:
    with _as_loaded(session, run_context) as reader:
        return read_observations(reader)


@table_asset(REVIEWED_DRAFTS, GOLDEN_PROMPTS, PROMOTIONS, cadence="weekly", is_published=False)
def weekly_extracts(session: Session, run_context: pd.DataFrame) -> list[pd.DataFrame]:
    with _as_loaded(session, run_context) as reader:
        return [
            read_reviewed_drafts(reader),
            read_golden_prompts(session.folder, reader),
            read_promotions(reader),
        ]


@table_asset(CALL_TRANSCRIPTS, cadence="weekly", is_published=False)
def call_transcripts(session: Session, run_context: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    with _as_loaded(session, run_context) as reader:
        return read_transcripts(reader, calls)


@contextmanager
def _as_loaded(session: Session, run_context: pd.DataFrame) -> Iterator[Reader]:
    loaded = run_context.iloc[0]
    with session.ledger.read() as reader:
        yield EarlierReader(reader, int(loaded["entry_id"]), loaded["entry_hash"])
