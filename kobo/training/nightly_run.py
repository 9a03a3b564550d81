"""The nightly work on models: rolling back an adapter that reviewers like less, then the golden cases."""

from typing import NamedTuple

import pandas as pd

from kobo.evals.golden_cases import all_cases
from kobo.evals.runs import nightly
from kobo.session import Session
from kobo.training.adapters import roll_back_if_approval_fell


class NightlyRun(NamedTuple):
    figures: pd.DataFrame
    # Sentences that say which adapter was rolled back and which cases were left out, if any were.
    rolled_back: str | None
    left_out: str | None


def run_nightly(session: Session) -> NightlyRun:
    rolled_back = roll_back_if_approval_fell(session)
    with session.ledger.read() as reader:
        cases = all_cases(session.folder, reader)
    figures, left_out = nightly(session, cases)
    return NightlyRun(figures, rolled_back, left_out)
