"""Saved mappings: how one import read its file, kept under a name for the files that follow it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from kobo.base.errors import KoboError, unknown_name
from kobo.base.folder import Folder
from kobo.importers.options import ImportOptions
from kobo.importers.tables.header import Head, folded, series_named
from kobo.importers.tables.schemas import IMPORT_KINDS
from kobo.records.refusals import Refusal

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
_INBOX_FOLDERS = (*IMPORT_KINDS, "docs", "documents", "imported", "refused")


@dataclass(frozen=True)
class SavedMapping:
    kind: str
    options: ImportOptions
    # The header of the file that the mapping was saved from. Files with the same header get the mapping.
    columns: tuple[str, ...] = ()
    # The `--from` name and the horizons, where the file is another tool's log.
    tool: str | None = None
    horizons: tuple[int, ...] = ()


_FORMAT = TypeAdapter(SavedMapping)


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise KoboError(f"{name!r} cannot name a mapping. Use letters, digits, '-' and '_'.")
    if folded(name) in _INBOX_FOLDERS or series_named(name):
        raise KoboError(f"The inbox has its own use for a folder named {name!r}. Choose another name.")


def save_mapping(folder: Folder, name: str, mapping: SavedMapping) -> Path:
    """Save a mapping under a name, and return the inbox folder whose files it will read."""
    check_name(name)
    # These two overrule a safeguard for one file that a person has looked at.
    options = replace(mapping.options, restore=False, insist=False)
    draft = folder.mappings / f"{name}.draft"
    for each in (folder.mappings, folder.inbox / name):
        each.mkdir(parents=True, exist_ok=True)
    draft.write_bytes(_FORMAT.dump_json(replace(mapping, options=options), indent=1, exclude_defaults=True))
    draft.replace(_file(folder, name))
    return folder.inbox / name


def mapping_names(folder: Folder) -> list[str]:
    return sorted(path.stem for path in folder.mappings.glob("*.json"))


def load_mapping(folder: Folder, name: str) -> SavedMapping:
    if name not in (names := mapping_names(folder)):
        raise unknown_name("saved mapping", name, names)
    try:
        return _FORMAT.validate_json(_file(folder, name).read_bytes())
    except (ValidationError, KoboError):
        raise Refusal(f"{_file(folder, name)} is damaged. Delete it, or save the mapping again.") from None


def mapping_for(folder: Folder, path: Path, heads: list[Head]) -> SavedMapping | None:
    """Return the mapping that was saved from a file with the same columns as this one, if there is one."""
    headers = [{folded(cell) for cell in cells} - {""} for _, rows in heads for cells in rows]
    saved = {name: load_mapping(folder, name) for name in mapping_names(folder)}
    fitting = [
        name
        for name, each in saved.items()
        # All price downloads have the same columns, and one's symbol or series is wrong for the next.
        if each.columns
        and each.kind not in ("market", "prices")
        and set(map(folded, each.columns)) in headers
    ]
    if any(saved[name] != saved[fitting[0]] for name in fitting):
        raise Refusal(f"The mappings {', '.join(fitting)} all fit {path}. Put it in the folder of one.")
    return saved[fitting[0]] if fitting else None


def _file(folder: Folder, name: str) -> Path:
    return folder.mappings / f"{name}.json"
