"""Indexing a large backlog in a separate process, so that a refresh can use a second core."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kobo.base.folder import Folder
from kobo.ledger.store import Ledger, open_ledger
from kobo.memory.index.opening import open_index
from kobo.memory.index.updating import index_text

# A smaller backlog is indexed in less time than a process takes to start.
LEAST_ROWS = 100_000


def start_indexing(folder: Folder, ledger: Ledger) -> threading.Thread | None:
    """Start indexing in the background if the backlog is large, and return the thread that waits for it.

    Nothing depends on its success. The next update of the index waits for it, does whatever is left, and
    reports any errors.
    """
    with ledger.read() as reader:
        if (head := reader.head()) is None or head.next_row <= LEAST_ROWS:
            return None
        with open_index(folder) as index:
            last = reader.entry(index.state().get("entry_id", 0))
    if head.next_row - (last.next_row if last else 0) <= LEAST_ROWS:
        return None
    command = [sys.executable, "-P", "-m", __name__, str(folder.root)]
    waiter = threading.Thread(target=lambda: subprocess.run(command, capture_output=True), daemon=True)
    waiter.start()
    return waiter


if __name__ == "__main__":
    folder = Folder(Path(sys.argv[1]))
    # The indexer of an earlier refresh that failed may still be running.
    with suppress(Timeout), FileLock(folder.root / "indexing.lock", blocking=False):
        index_text(folder, open_ledger(folder))
