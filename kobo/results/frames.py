"""Building a frame whose column types do not depend on its rows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def typed_frame(rows: Any, columns: Mapping[str, Any]) -> pd.DataFrame:
    """A frame with these columns and types, even if it has no rows or a column has no values."""
    return pd.DataFrame(rows, columns=list(columns)).astype(dict(columns))
