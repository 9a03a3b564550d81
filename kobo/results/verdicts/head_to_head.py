"""The lead of attempts over one rival's, on the same questions."""

import numpy as np
import pandas as pd

from kobo.results.numbers.forecasts import LOSS_COLUMNS, losses_of
from kobo.scoring.numbers.losses import leads


def leads_over(rows: pd.DataFrame, rival: pd.DataFrame) -> np.ndarray:
    """Each of these `attempts` less the rival's on its question, which has at most one there, or else NaN.

    It is in Brier score where both stated a probability, in loss on a number, and otherwise in grade. Above
    0 is better.
    """
    theirs = rival.set_index("place")[["grade", "brier", "failed", *LOSS_COLUMNS]].reindex(rows["place"])
    by_brier = theirs["brier"].to_numpy() - rows["brier"].to_numpy()
    lead = np.where(np.isnan(by_brier), rows["grade"].to_numpy() - theirs["grade"].to_numpy(), by_brier)
    is_number = rows["is_number"].to_numpy()
    lead[is_number] = leads(losses_of(rows[is_number]), losses_of(theirs[is_number]))
    return lead
