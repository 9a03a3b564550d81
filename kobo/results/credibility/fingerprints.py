"""A fingerprint of all that was known at each moment. While it stays the same, so does a score of then."""

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from kobo.scoring.running_sums import MOMENT, as_ticks, places_among


class Fingerprints:
    """A running sum of a hash for each time that a row began or ceased to count."""

    def __init__(self, calls: pd.DataFrame, reviews: pd.DataFrame, regime_versions: pd.DataFrame) -> None:
        regimes = regime_versions.drop(columns=["valid_from", "valid_to"]).assign(
            counts_from=regime_versions["valid_from"].fillna(regime_versions["known_at"]),
            counts_until=regime_versions["valid_to"],
        )
        moments, hashes = map(np.concatenate, zip(*map(_events, (calls, reviews, regimes)), strict=True))
        order = np.argsort(as_ticks(moments))
        self._moments, self._sums = moments[order], np.append(np.uint64(0), np.cumsum(hashes[order]))

    def at(self, moments: np.ndarray) -> np.ndarray:
        """Each is of the moment itself too, since scores fade with time alone."""
        return self._sums[places_among(self._moments, moments, "right")] + hash_array(as_ticks(moments))


def _events(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    # A row's end was not known when it began. No score reads a question's id, which is slow to hash.
    known = rows.drop(columns=["counts_until", "question"], errors="ignore")
    hashes = hash_pandas_object(known, index=False).to_numpy()
    until = rows["counts_until"].to_numpy(MOMENT)
    has_ended = ~np.isnat(until)
    ends = hash_array(hashes[has_ended] + hash_array(as_ticks(until[has_ended])))
    return np.append(rows["counts_from"].to_numpy(MOMENT), until[has_ended]), np.append(hashes, ends)
