"""`make team`, run as its script."""

import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from kobo import Workspace
from kobo.base.folder import find_folder

pytestmark = pytest.mark.team
SCRIPT = Path(__file__).parents[2] / "deploy" / "local_team.py"


def test_it_moves_the_workspace_and_gives_only_its_own_advice():
    Workspace.open("team").record_call("q", "ann", answer="yes")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = [str(each.getsockname()[1]) for each in (one, other)]
    # Not under tmp_path, which the user that root hands the servers to cannot enter.
    with TemporaryDirectory(prefix="kobo-team-") as data:
        command = [sys.executable, SCRIPT, data, "--ports", *ports]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as team:
            said = ""
            try:
                while "In another terminal" not in said and (line := team.stdout.readline()):
                    said += line
            finally:
                team.terminate()
            said += team.stdout.read()
    assert team.returncode == 0, said
    assert f"The ledger is in postgresql://kobo@127.0.0.1:{ports[0]}/postgres" in said
    assert "kobo worker" not in said
    assert find_folder("team").moved_ledger_file.exists()
