"""What a workspace has seen of its ledger. A hash chain alone cannot tell that its end is gone.

An entry is noted only after it has committed. So whoever reads the notes first and the ledger second finds
every noted entry there, whatever other writers do meanwhile.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from kobo.base.errors import KoboError
from kobo.base.folder import Folder


class Seen(NamedTuple):
    entry_id: int
    entry_hash: str


class LedgerLost(KoboError):
    """The ledger is missing, empty or unreadable."""


class LedgerBehind(LedgerLost):
    """The ledger can be read, but lacks an entry that the workspace has seen."""


def how_to_recover(folder: Folder) -> str:
    return (
        f"Put the right ledger back, or run `kobo restore BACKUP -w {folder.name}`. With no backup, "
        f"`kobo restore --accept-loss -w {folder.name}` goes on without what was lost."
    )


def last_written(folder: Folder) -> Seen | None:
    return _read(folder.seen_file)


def entries_seen(folder: Folder) -> list[Seen]:
    """The last entry written, and the last that a refresh read, which is all that older workspaces have."""
    manifests = sorted(folder.snapshots.glob("*/manifest.json"), reverse=True)
    published = next(filter(None, map(_read, manifests)), None)
    return [seen for seen in (last_written(folder), published) if seen and seen.entry_id]


def note_written(folder: Folder, head: Seen) -> None:
    """The note only moves forward. Failing to write it must not fail a write that has committed."""
    with suppress(OSError), FileLock(folder.seen_file.with_suffix(".lock")):
        noted = last_written(folder)
        if noted is None or noted.entry_id < head.entry_id:
            draft = folder.seen_file.with_suffix(".draft")
            draft.write_text(json.dumps(head._asdict()), encoding="utf-8")
            draft.replace(folder.seen_file)


def _read(path: Path) -> Seen | None:
    try:
        fields = json.loads(path.read_bytes())
        return Seen(int(fields["entry_id"]), str(fields["entry_hash"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None
