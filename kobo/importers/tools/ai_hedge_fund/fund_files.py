"""Recognising ai-hedge-fund's files, and finding the session files of a paper fund."""

import re
from pathlib import Path

from kobo.importers.tools.common.json_files import file_start

# A file is this tool's if it matches every pattern of one layout.
_LAYOUTS = [
    [r'"analyst_signals"\s*:\s*\{\s*"[^"]+"\s*:\s*\{'],
    [r'"signals"\s*:(\s*\{\s*"[^"]+"\s*:){3}', r'"(value|signal)"\s*:', r'"(reasoning|convictions)"\s*:'],
    [r'"fund"\s*:', r'"universe"\s*:\s*\[', r'"rebalance"\s*:', r'"(marks|dates)"\s*:\s*[{\[]'],
]
_DAY = "[0-9]" * 4 + "-[0-9][0-9]" * 2
# A file for each day, or for each bar of a day. Checkpoints and superseded sessions have other names.
_SESSION_FILES = (f"{_DAY}.json", f"{_DAY}/{'[0-9]' * 6}.json")


def is_record(path: Path) -> bool:
    start = file_start(path).lstrip()
    return start.startswith(("{", "[")) and any(
        all(re.search(mark, start) for mark in marks) for marks in _LAYOUTS
    )


def sessions_in(folder: Path) -> list[Path]:
    """List the session files of a paper fund's folder or its `ledger` by time. Other folders have none."""
    try:
        ledger = folder / "ledger" if (folder / "fund.yaml").is_file() else folder
        if ledger.resolve().name != "ledger":
            return []
        files = sorted(file for pattern in _SESSION_FILES for file in ledger.glob(pattern))
    except OSError:
        return []
    return files if files and is_record(files[0]) and '"session"' in file_start(files[0]) else []
