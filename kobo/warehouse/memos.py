"""Keeping each step's memo in the warehouse, so that it goes whenever the warehouse is rebuilt or erased."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from kobo.scoring.memo import Memo
from kobo.warehouse.store import Warehouse, quoted

# The packages whose code decides what a memo holds.
_COMPUTING = ("scoring", "results", "market")


@contextmanager
def stored_memo(warehouse: Warehouse, step: str) -> Iterator[Memo]:
    """The memo that this step left last time. If the block succeeds, what it used takes that one's place."""
    table, earlier = f"memo_of_{step}", {}
    if warehouse.has(table):
        sql = f"select key, content from {quoted(table)} where code = ?"
        earlier = dict(warehouse.connection.execute(sql, [_code_version()]).fetchall())
    memo = Memo(earlier)
    yield memo
    if memo.kept != earlier:
        rows = pd.DataFrame(memo.kept.items(), columns=["key", "content"]).assign(code=_code_version())
        if memo.kept:
            warehouse.write(table, rows)
        else:
            warehouse.connection.execute(f"drop table {quoted(table)}")


@cache
def _code_version() -> str:
    """What another version of KOBO computed is not used, since that may have been corrected since."""
    digest = hashlib.sha256(f"{np.__version__} {pd.__version__}".encode())
    for package in _COMPUTING:
        for path in sorted((Path(__file__).parents[1] / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
