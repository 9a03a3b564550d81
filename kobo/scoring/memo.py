"""Memoisation from one refresh to the next, which is what makes credit, pooling and history incremental.

A result is filed under a hash of everything that it was computed from. So nothing has to work out what a
correction or a late outcome has spoiled: its inputs differ, and it is computed again.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping

import numpy as np


class Memo:
    """Gives back what the last run computed from the same inputs. `kept` is what the next run should get.

    With no `earlier` it only computes, and keeps nothing.
    """

    def __init__(self, earlier: Mapping[str, bytes] | None = None) -> None:
        self._earlier = earlier
        self.kept: dict[str, bytes] = {}

    def result(self, inputs: Iterable[object], compute: Callable[[], np.ndarray]) -> np.ndarray:
        """A flat array of floats, which must depend on `inputs` alone."""
        if self._earlier is None:
            return compute()
        key = hashed(inputs)
        self.kept[key] = self._earlier.get(key) or compute().astype(float).tobytes()
        return np.frombuffer(self.kept[key]).copy()

    def rows(
        self,
        inputs: Iterable[object],
        fingerprints: Callable[[], np.ndarray],
        compute: Callable[[np.ndarray | slice], np.ndarray],
    ) -> np.ndarray:
        """One or more rows of floats, of which each depends on `inputs` and its own fingerprint alone.

        `compute` is given the places of the rows that are not known yet.
        """
        if self._earlier is None:
            return compute(slice(None))
        key, wanted = hashed(inputs), fingerprints()
        marks, known = _unpacked(self._earlier.get(key))
        place = _places(wanted, marks)
        if len(missing := np.flatnonzero(place < 0)):
            new = compute(missing)
            place[missing] = len(known) + np.arange(len(missing))
            known = np.vstack([known, new]) if len(known) else new
        self._keep_rows(key, wanted, rows := known[place])
        return rows

    def _keep_rows(self, key: str, marks: np.ndarray, rows: np.ndarray) -> None:
        if key in self.kept:
            other_marks, others = _unpacked(self.kept[key])
            is_other = ~np.isin(other_marks, marks)
            marks, rows = np.append(marks, other_marks[is_other]), np.vstack([rows, others[is_other]])
        self.kept[key] = np.uint64(len(marks)).tobytes() + marks.tobytes() + rows.astype(float).tobytes()


NO_MEMO = Memo()


def _places(wanted: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Where each wanted fingerprint is among `marks`, or -1."""
    if not len(marks):
        return np.full(len(wanted), -1)
    order = np.argsort(marks)
    nearest = order[np.minimum(marks[order].searchsorted(wanted), len(marks) - 1)]
    return np.where(marks[nearest] == wanted, nearest, -1)


def _unpacked(content: bytes | None) -> tuple[np.ndarray, np.ndarray]:
    """Rows are kept as their count, their fingerprints and their values."""
    if content is None:
        return np.empty(0, np.uint64), np.empty((0, 0))
    words = np.frombuffer(content, np.uint64)
    marks, values = np.split(words[1:], [int(words[0])])
    return marks, values.view(float).reshape(len(marks), -1)


def hashed(inputs: Iterable[object]) -> str:
    """Each input is an array of numbers, or a value whose `repr` says all about it."""
    digest = hashlib.sha256()
    for each in inputs:
        if isinstance(each, np.ndarray):
            digest.update(f"{each.dtype}{each.shape}".encode())
            digest.update(np.ascontiguousarray(each).data)
        else:
            digest.update(f"{each!r};".encode())
    return digest.hexdigest()
