"""Grouping rows by columns of text, as small whole numbers, which sort in linear time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd


class Coded(NamedTuple):
    """Each row's place among the names, which are in order."""

    codes: np.ndarray
    names: Sequence[str]

    def at(self, rows: np.ndarray) -> "Coded":
        return Coded(self.codes[rows], self.names)


def coded(column: pd.Series) -> Coded:
    """For a column with no missing value."""
    codes, names = pd.factorize(column, sort=True)
    return Coded(codes, names.tolist())


def rows_by(*columns: Coded) -> dict[tuple[str, ...], np.ndarray]:
    """The ascending rows that have each combination of names."""
    if not len(columns[0].codes):
        return {}
    keys = np.ravel_multi_index([each.codes for each in columns], [len(each.names) for each in columns])
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {tuple(each.names[each.codes[rows[0]]] for each in columns): rows for rows in groups}
