"""Refreshing the workspace from the app, in the background and one refresh at a time."""

import threading
from dataclasses import dataclass, replace

from kobo.base.errors import KoboError
from kobo.workspace import Workspace


@dataclass(frozen=True)
class Progress:
    is_running: bool = False
    # What the refresh has said so far, and why it failed if it did.
    lines: tuple[str, ...] = ()
    error: str = ""


class Refresher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock, self._is_owed = workspace, threading.Lock(), False
        self.progress = Progress()

    def start(self) -> None:
        """One that is under way may have read the ledger already, so another follows it."""
        with self._lock:
            self._is_owed = True
            if not self.progress.is_running:
                self.progress = Progress(is_running=True)
                threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        error = ""
        while self._takes_next(error):
            try:
                self._workspace.refresh(progress=self._say)
            except (KoboError, OSError) as failure:
                error = str(failure)
            else:
                error = ""

    def _takes_next(self, last_error: str) -> bool:
        with self._lock:
            is_owed, self._is_owed = self._is_owed, False
            self.progress = replace(self.progress, is_running=is_owed, error="" if is_owed else last_error)
            return is_owed

    def _say(self, line: str) -> None:
        self.progress = replace(self.progress, lines=(*self.progress.lines, line))
