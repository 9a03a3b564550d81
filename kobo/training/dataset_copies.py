"""Copying exported datasets out of the workspace."""

import shutil
from pathlib import Path

import pandas as pd

from kobo.base.errors import KoboError
from kobo.base.folder import Folder


def copy_datasets(folder: Folder, datasets: pd.DataFrame, target: Path) -> pd.DataFrame:
    """Copy what `write_datasets` listed into `target`, and return the list with the paths of the copies."""
    places = [Path(path).relative_to(folder.exports) for path in datasets["path"]]
    try:
        for place in {each.parent for each in places}:
            shutil.copytree(folder.exports / place, target / place, dirs_exist_ok=True)
    except OSError as error:
        raise KoboError(f"Cannot write to {target}: {error}") from None
    return datasets.assign(path=[str(target / place) for place in places])
