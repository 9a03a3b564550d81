"""Writing the datasets outside a refresh, from the same tables as the pipeline's steps read."""

import pandas as pd

from kobo.evals.golden_cases import read_golden_prompts
from kobo.evals.work_observations import read_observations
from kobo.ledger.earlier_reader import require_entry
from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import CALL
from kobo.session import Session
from kobo.training.call_datasets import CALL_COLUMNS, GRADED_CALL_COLUMNS
from kobo.training.call_transcripts import read_transcripts
from kobo.training.drafts_table import read_reviewed_drafts
from kobo.training.exporting import GradedTranscripts, training_triggers, write_datasets


def export_all(session: Session) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write the datasets of today's reviews and the last refresh's grades. Returns them and the triggers."""
    with session.ledger.read() as reader:
        drafts, golden = read_reviewed_drafts(reader), read_golden_prompts(session.folder, reader)
        observations, graded = read_observations(reader), _graded_transcripts(session, reader)
    datasets = write_datasets(session.folder, drafts, golden, graded, session.say)
    return datasets, training_triggers(datasets, observations)


def export_reviews(session: Session) -> pd.DataFrame:
    """Write only the datasets from reviews."""
    with session.ledger.read() as reader:
        drafts, golden = read_reviewed_drafts(reader), read_golden_prompts(session.folder, reader)
    return write_datasets(session.folder, drafts, golden, None)


def _graded_transcripts(session: Session, reader: Reader) -> GradedTranscripts | None:
    # Reviews need no refresh, so a workspace that has only those is not told to run one.
    if not reader.subjects_with(CALL, "response"):
        return None
    if session.published:
        snapshot = session.results().snapshot
        calls = snapshot.table("calls", CALL_COLUMNS)
        # Rows go by number, which in another ledger would be other records.
        require_entry(reader, snapshot.entry_id, snapshot.entry_hash)
        if len(transcripts := read_transcripts(reader, calls)):
            return GradedTranscripts(calls, snapshot.table("graded_calls", GRADED_CALL_COLUMNS), transcripts)
    session.say(
        "A call joins the datasets once it has a prompt and a response, and `kobo refresh` has graded it."
    )
    return None
