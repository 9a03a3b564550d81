"""Every name that a release made public still exists. Each release adds a list to released/."""

import subprocess
import sys
from pathlib import Path

import yaml

TESTS = Path(__file__).parent


def missing_from(today, released):
    missing = []
    for section, entries in released.items():
        for entry, names in entries.items():
            if entry not in today[section]:
                missing.append(f"{section}: {entry}")
            else:
                missing += [
                    f"{section}: {entry} {name}" for name in names if name not in today[section][entry]
                ]
    return missing


def test_every_released_command_flag_setting_route_tool_and_asset_remains():
    script, reference = TESTS / "support" / "public_surface.py", TESTS.parent / "docs" / "reference.md"
    today = yaml.safe_load(subprocess.check_output([sys.executable, "-P", script, reference], text=True))
    releases = [yaml.safe_load(path.read_text()) for path in (TESTS / "released").glob("*.yaml")]
    assert releases
    assert [name for released in releases for name in missing_from(today, released)] == []
