"""`kobo demo`, run whole: what its story says, and that each command that it suggests works."""

import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from kobo import Workspace

pytestmark = pytest.mark.slow


def kobo(*arguments):
    result = subprocess.run([sys.executable, "-m", "kobo.cli", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def test_kobo_finds_what_the_story_planted():
    result = kobo("demo", "--no-ui")
    story = " ".join(result.stdout.split())
    assert "Everything here is simulated" in story and "Scoring agents..." in result.stderr

    broke, caught = pd.to_datetime(re.search(r"On (\S+) it silently fell.*?alarm on (\S+)\.", story).groups())
    assert pd.Timedelta(0) < caught - broke < pd.Timedelta(days=100)
    assert "fixed_model@v2 is clearly better than fixed_model@v1." in story
    assert "Neither is clearly better" in story and "at 5% of the cost" in story
    assert int(re.search(r"careful_planner gets (\d+)% of the weight", story)[1]) > 50
    expert, broken = re.search(r"For up: sector_expert (\d+)%.*news_reader (\d+)%", story).groups()
    assert int(expert) > 40 and int(broken) < 5 and "The council decides up." in story

    commands = re.findall(r"See: +kobo (.+)", result.stdout)
    assert len(commands) == 5
    for command in commands:
        suggested = kobo(*shlex.split(command))
        assert suggested.stdout and "refresh" not in suggested.stderr

    # The council that a sensor holds later has the same members, so it has earned weights too.
    later = Workspace.open("demo").council("And finance?", symbol="SIMF", horizon_days=20)
    assert max(later.weights, key=later.weights.get) == "cheap_model"
