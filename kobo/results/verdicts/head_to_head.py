"""The lead of attempts over one rival's, on the same questions."""

import numpy as np
import pandas as pd


def leads_over(rows: pd.DataFrame, rival: pd.DataFrame) -> np.ndarray:
    """Each of these `attempts` less the rival's on its question, which has at most one there, or else NaN.

    It is in Brier score where both stated a probability, and otherwise in grade. Above 0 is better.
    """
    theirs = rival.set_index("place")[["grade", "brier"]].reindex(rows["place"])
    by_brier = theirs["brier"].to_numpy() - rows["brier"].to_numpy()
    return np.where(np.isnan(by_brier), rows["grade"].to_numpy() - theirs["grade"].to_numpy(), by_brier)
