"""Running an agent's Python in bubblewrap, with no network or user files, for at most 512 MB and 30 s."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kobo.base.errors import KoboError

_MEMORY_BYTES, _OUTPUT_BYTES, _SCRATCH_BYTES = 512 * 2**20, 2**20, 64 * 2**20


class NoSandbox(KoboError):
    pass


def run_code(code: str, seconds: float = 30) -> str:
    """Run Python code in the sandbox, and return what it printed and its exit status."""
    bubblewrap, prlimit = shutil.which("bwrap"), shutil.which("prlimit")
    if not bubblewrap or not prlimit:
        raise NoSandbox("Code is not run, because there is no sandbox. Install bubblewrap, on Linux.")
    python = Path(sys.base_prefix).resolve() / "bin" / f"python3.{sys.version_info.minor}"
    # Only the system's and the interpreter's folders are bound, since binding / would expose the ledger.
    shown = ["/usr", "/lib", "/lib64", "/bin", *(str(python.parents[1] / part) for part in ("bin", "lib"))]
    box = [
        bubblewrap,
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
        "--clearenv",
        "--cap-drop",
        "ALL",
    ]
    box += [part for path in shown for part in ("--ro-bind-try", path, path)]
    box += [
        "--size",
        str(_SCRATCH_BYTES),
        "--tmpfs",
        "/tmp",
        "--remount-ro",
        "/",
        "--chdir",
        "/tmp",
        str(python),
        "-I",
        "-S",
    ]
    limits = [prlimit, f"--as={_MEMORY_BYTES}", f"--fsize={_OUTPUT_BYTES}"]
    if subprocess.run([*limits, *box, "-c", ""], capture_output=True).returncode:
        raise NoSandbox("Code is not run, because bubblewrap cannot make a sandbox on this machine.")
    with tempfile.TemporaryFile() as output:
        try:
            status = subprocess.run(
                [*limits, *box, "-"], input=code.encode(), stdout=output, stderr=output, timeout=seconds
            ).returncode
            ending = f"Exit status {status}."
        except subprocess.TimeoutExpired:
            ending = f"Stopped after {seconds:g} s."
        output.seek(0)
        return f"{output.read(4000).decode(errors='replace')}\n{ending}".strip()
