"""Finding the files in a workspace's inbox that are ready to be imported. Looking changes nothing."""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kobo.base.folder import Folder
from kobo.importers.files.sheets import files_under
from kobo.importers.saved_mappings import mapping_names
from kobo.importers.tools.registry import tool_of, without_companions
from kobo.ledger.leases import hashed_name
from kobo.settings import Settings

IMPORTED = "imported"
REFUSED = "refused"
REASON_SUFFIX = ".reason.txt"
_CHUNK_BYTES = 1 << 20

# A modification time and a size.
FileState = tuple[float, int]


@dataclass(frozen=True)
class InboxFile:
    """A file, or a folder that is one log, as it was when it was found."""

    path: Path
    # Its path within the inbox.
    name: str
    state: FileState
    # The saved mapping in whose folder it lies, which makes it a growing log.
    mapping: str | None = None

    @property
    def key(self) -> str:
        """Identifies a growing log whatever it holds, and any other file only until it changes."""
        return hashed_name(self.name if self.mapping else f"{self.name} {self.state}")


class LastReading:
    """What a growing log and its mapping were like when the log was last read, which is kept in the cache."""

    def __init__(self, folder: Folder, log: InboxFile) -> None:
        self._log, self._file = log, folder.cache / "inbox" / log.name
        self._mapping_state = state_of(folder.mappings / f"{log.mapping}.json")
        self._version = json.dumps([log.state, self._mapping_state])
        # The version that was read and, if it was refused, a second line.
        self._lines, self.seconds_ago = [], float("inf")
        with suppress(OSError, ValueError):
            self._lines = self._file.read_text(encoding="utf-8").splitlines()
            self.seconds_ago = abs(time.time() - self._file.stat().st_mtime)

    @property
    def is_up_to_date(self) -> bool:
        return self._lines[:1] == [self._version]

    def has_only_grown_since_refusal(self) -> bool:
        """Whether the mapping and all that was refused are unchanged, so that the fault is likely to stay."""
        with suppress(OSError, ValueError, IndexError):
            return self._lines[1] == self._fingerprint(int(self._lines[1].split()[0]))
        return False

    def save(self, is_refused: bool) -> None:
        lines = [self._version]
        if is_refused:
            with suppress(OSError):
                lines.append(self._fingerprint(self._log.state[1]))
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_text("\n".join(lines), encoding="utf-8")

    def _fingerprint(self, size: int) -> str:
        """A hash of the mapping's state and the log's first `size` bytes. A folder raises OSError."""
        digest = hashlib.sha256(repr(self._mapping_state).encode())
        with self._log.path.open("rb") as file:
            for start in range(0, size, _CHUNK_BYTES):
                digest.update(file.read(min(_CHUNK_BYTES, size - start)))
        return f"{size} {digest.hexdigest()}"


def unread_files(folder: Folder) -> list[InboxFile]:
    """The dropped files in the order to import them in, and then the growing logs that have changed."""
    if not (inbox := folder.inbox).is_dir():
        return []

    def found(path: Path, mapping: str | None = None) -> InboxFile:
        return InboxFile(path, path.relative_to(inbox).as_posix(), state_of(path), mapping)

    mapped = mapping_names(folder)
    paths = files_under(inbox, skipped_folders=(IMPORTED, REFUSED), is_one=_is_log)
    dropped = without_companions([path for path in paths if path.relative_to(inbox).parts[0] not in mapped])
    logs = [
        found(path, name)
        for name in mapped
        if (inbox / name).is_dir()
        for path in without_companions(files_under(inbox / name, is_one=_is_log))
    ]
    return [
        # Questions go first, as they may give the horizons and options that calls need.
        *sorted(map(found, dropped), key=lambda each: ("question" not in each.name.lower(), each.state)),
        *(log for log in logs if not LastReading(folder, log).is_up_to_date),
    ]


def has_stopped_changing(file: InboxFile, settings: Settings) -> bool:
    companions = [] if file.mapping else companions_of(file.path)
    # File times come from the machine's clock, whatever the ledger's says.
    return all(
        size >= 0 and abs(time.time() - modified) >= settings.schedule.inbox_quiet_seconds
        for modified, size in (file.state, *map(state_of, companions))
    )


def companions_of(path: Path) -> list[Path]:
    """The other files of a tool's log."""
    return list(tool.companions(path)) if (tool := tool_of(path)) else []


def state_of(path: Path) -> FileState:
    """Return the modification time and size of a file, or of a folder that is one log."""
    try:
        statuses = [each.stat() for each in ([path, *path.rglob("*")] if path.is_dir() else [path])]
    except FileNotFoundError:
        return time.time(), -1
    return max(each.st_mtime for each in statuses), sum(each.st_size for each in statuses)


def _is_log(path: Path) -> bool:
    return tool_of(path) is not None
