"""A real file system that runs out of room: a small tmpfs, mounted where only these processes see it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from pipeline import Team

from kobo.base.folder import Folder
from kobo.ledger.verify import verify
from kobo.warehouse.snapshot import open_snapshot

pytestmark = pytest.mark.opt_in
_MOUNT = 'mount -t tmpfs -o size=96m none "$0" && echo mounted && exec cat'


class Disk:
    def __init__(self, mount_point, holder):
        self._mount_point, self._holder = mount_point, holder
        self.path = Path(f"/proc/{holder.pid}/root") / mount_point.relative_to("/")

    def leave_free(self, kilobytes):
        (self.path / "filler").unlink(missing_ok=True)
        if kilobytes is not None:
            room = os.statvfs(self.path)
            (self.path / "filler").write_bytes(bytes(room.f_bavail * room.f_frsize - kilobytes * 1024))

    def run(self, *command):
        inside = ["nsenter", f"--target={self._holder.pid}", "--user", "--mount", "--preserve-credentials"]
        return subprocess.run(
            [*inside, sys.executable, "-m", "kobo.cli", *map(str, command)],
            env=os.environ | {"KOBO_HOME": str(self._mount_point)},
            capture_output=True,
            text=True,
        )

    def fails_then_succeeds(self, command, free_kilobytes):
        for kilobytes in free_kilobytes:
            self.leave_free(kilobytes)
            result = self.run(*command)
            assert result.returncode == 2 and "Traceback" not in result.stderr, (kilobytes, result.stderr)
            assert "Free some space" in result.stderr, (kilobytes, result.stderr)
            self.leave_free(None)
            assert self.run("verify").returncode == 0
        result = self.run(*command)
        assert result.returncode == 0, result.stderr


@pytest.fixture
def disk(tmp_path):
    (mount_point := tmp_path / "disk").mkdir()
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", _MOUNT, mount_point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "mounted\n"
        yield Disk(mount_point, holder)


def test_a_full_disk_loses_nothing_and_each_command_succeeds_once_there_is_room(disk, office, tmp_path):
    def calls(name, rows):
        lines = (f"{name}{row // 5},agent{row % 5},2024-01-02,yes,yes,2024-01-03" for row in range(rows))
        (tmp_path / name).write_text("\n".join(["question,agent,made_at,answer,outcome,resolved_at", *lines]))
        return ["import", "calls", tmp_path / name]

    assert disk.run(*calls("first", 50)).returncode == 0
    (disk.path / "default" / "kobo.toml").write_text(office.settings)
    disk.fails_then_succeeds(calls("second", 5000), [0, 40, 600])
    disk.fails_then_succeeds(["refresh"], [0, 500, 3000, 7000])
    disk.fails_then_succeeds(
        ["council", "Which?", "--option=A", "--option=B", "--member=pm", "--member=critic"], [0, 40]
    )
    disk.fails_then_succeeds(["refresh"], [100, 1500])

    assert disk.run("backup", tmp_path / "kept.zip").returncode == 0
    office.run("restore", tmp_path / "kept.zip", "-w", "kept")
    ledger = Team(office.folder.root.with_name("kept")).ledger
    with ledger.read() as reader:
        kinds = [row.kind for row in reader.every_row()]
    assert verify(ledger).is_intact and (kinds.count("call"), kinds.count("decision")) == (5052, 1)
    assert len(open_snapshot(Folder(disk.path / "default")).table("calls")) == 5052
