"""Building a result table whose column types do not depend on its rows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def typed_frame(rows: Any, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Without this, an empty or all-missing column would be stored with no usable type."""
    return pd.DataFrame(rows, columns=list(columns)).astype(dict(columns))
