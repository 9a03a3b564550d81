"""Detecting a ledger that is missing, was replaced, or has lost its newest entries.

A hash chain that is cut short still verifies. So the workspace's folder keeps the id and hash of the newest
audit entry, and the ledger must contain that entry.

An entry is saved to the folder only after it has committed. A process that reads the folder first and the
ledger second therefore always finds it, whatever other writers do in between.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from kobo.base.errors import KoboError
from kobo.base.folder import Folder


class SeenEntry(NamedTuple):
    """An audit entry that the workspace knows was committed."""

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


def last_written(folder: Folder) -> SeenEntry | None:
    """Return the newest entry saved by `note_written`, or None if its file is missing or unreadable."""
    return _read_seen(folder.last_entry_file)


def entries_seen(folder: Folder) -> list[SeenEntry]:
    """List the entries that the ledger must contain: the last written, and the last that a refresh read.

    Older workspaces have only the second, in their snapshot's manifest.
    """
    manifests = sorted(folder.snapshots.glob("*/manifest.json"), reverse=True)
    published = next(filter(None, map(_read_seen, manifests)), None)
    return [seen for seen in (last_written(folder), published) if seen and seen.entry_id]


def note_written(folder: Folder, head: SeenEntry) -> None:
    """Save `head` as the newest entry, unless a later one is saved already.

    A failure to save it is ignored, because the write itself has committed and must not be reported as
    failed.
    """
    with suppress(OSError), FileLock(folder.last_entry_file.with_suffix(".lock")):
        noted = last_written(folder)
        if noted is None or noted.entry_id < head.entry_id:
            draft = folder.last_entry_file.with_suffix(".draft")
            draft.write_text(json.dumps(head._asdict()), encoding="utf-8")
            draft.replace(folder.last_entry_file)


def _read_seen(path: Path) -> SeenEntry | None:
    try:
        fields = json.loads(path.read_bytes())
        return SeenEntry(int(fields["entry_id"]), str(fields["entry_hash"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None
