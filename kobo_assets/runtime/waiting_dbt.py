"""A dbt process that loads and parses while Dagster starts, and then waits to be told to build.

Started only when its step comes, dbt would spend longer getting ready than building a small workspace.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from kobo.base.folder import Folder
from kobo_assets.runtime.dbt_manifest import PROJECT, dbt_target, parsed_manifest
from kobo_assets.runtime.environment import dbt_environment

BUILD = ["build", "--no-write-json", "--no-use-colors", "--log-level-file=info"]
_PARSED = b"kobo: parsed\n"
# If the refresh dies first, the line that it waits for is empty, and it builds nothing.
_PROGRAM = f"""
import atexit, gc, sys
gc.disable()
atexit.register(gc.freeze)
from dbt.cli.main import dbtRunner
parsed = dbtRunner().invoke(["parse", "--quiet", "--log-level-file=none", *sys.argv[1:]])
sys.stdout.buffer.write({_PARSED!r})
if sys.stdin.readline():
    sys.exit(0 if dbtRunner(parsed.result if parsed.success else None).invoke({BUILD!r}).success else 1)
"""


@dataclass
class WaitingDbt:
    process: "subprocess.Popen[bytes]"
    is_parsed: bool = False

    def wait_until_parsed(self) -> None:
        assert self.process.stdout
        if not self.is_parsed:
            self.is_parsed = any(line.endswith(_PARSED) for line in self.process.stdout)


_BY_WORKSPACE: dict[Path, WaitingDbt] = {}


@contextmanager
def dbt_kept_ready(folder: Folder) -> Iterator[None]:
    """Start dbt, for `take_waiting_dbt` to find. It is ended with the block."""
    target = dbt_target(folder)
    is_first = not target.exists()
    places = {"PROJECT_DIR": PROJECT, "PROFILES_DIR": PROJECT, "TARGET_PATH": target, "LOG_PATH": target}
    variables = {f"DBT_{name}": str(path) for name, path in places.items()}
    variables |= {"DBT_LOG_FORMAT": "json", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, *([] if is_first else ["--no-write-json"])],
        env=dbt_environment(folder) | variables,
        cwd=PROJECT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        _BY_WORKSPACE[folder.root] = WaitingDbt(process)
        try:
            yield
        finally:
            _BY_WORKSPACE.pop(folder.root, None)
            process.kill()


def require_manifest(folder: Folder) -> None:
    """Make sure of dbt's manifest. In a new workspace it is the one that the waiting process writes."""
    if not (dbt_target(folder) / "parsed.json").exists():
        _BY_WORKSPACE[folder.root].wait_until_parsed()
        with suppress(FileNotFoundError):
            (dbt_target(folder) / "manifest.json").replace(dbt_target(folder) / "parsed.json")
    parsed_manifest(folder)


def take_waiting_dbt(folder: Folder) -> "subprocess.Popen[bytes] | None":
    """The waiting process, which now builds every model, or None if there is none."""
    if (waiting := _BY_WORKSPACE.pop(folder.root, None)) is None:
        return None
    waiting.wait_until_parsed()
    assert waiting.process.stdin
    try:
        waiting.process.stdin.write(b"build\n")
        waiting.process.stdin.close()
    except BrokenPipeError:
        return None
    return waiting.process
