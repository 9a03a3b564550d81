"""Fast grouping of rows by text columns. Text is coded as small integers, which sort in linear time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd


class Coded(NamedTuple):
    """A dictionary-encoded column: `names` is sorted, and each row's code is an index into it."""

    codes: np.ndarray
    names: Sequence[str]

    def at(self, rows: np.ndarray) -> "Coded":
        return Coded(self.codes[rows], self.names)


def coded(column: pd.Series) -> Coded:
    """Encode a column, which must have no missing value."""
    codes, names = pd.factorize(column, sort=True)
    return Coded(codes, names.tolist())


def rows_by(*columns: Coded) -> dict[tuple[str, ...], np.ndarray]:
    """For each combination of names that occurs, the indices of its rows in ascending order."""
    if not len(columns[0].codes):
        return {}
    keys = np.ravel_multi_index([each.codes for each in columns], [len(each.names) for each in columns])
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {tuple(each.names[each.codes[rows[0]]] for each in columns): rows for rows in groups}
