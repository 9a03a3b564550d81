"""`make demo`, run whole: what its story says, and that each command that it suggests works."""

import os
import re
import shlex
import signal
import subprocess
import sys
from urllib.request import urlopen

import pandas as pd
import pytest
from manual_pages import CHECKOUT

from kobo import Workspace

pytestmark = pytest.mark.slow


def visit_the_demo():
    """What `make demo` prints until it serves the app, and the app's list of agents."""
    together = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["make", "demo"], cwd=CHECKOUT, start_new_session=True, **together) as process:
        try:
            printed = ""
            for line in process.stdout:
                printed += line
                if line.startswith("Review:"):
                    with urlopen(f"{line.split()[1]}/agents") as page:
                        return printed, page.read().decode()
            pytest.fail(printed)
        finally:
            os.killpg(process.pid, signal.SIGINT)
            process.communicate()


def test_make_demo_finds_what_was_planted_and_serves_it():
    printed, page = visit_the_demo()
    story = " ".join(printed.split())
    assert "Everything here is simulated" in story and "Scoring agents..." in story
    assert "news_reader" in page

    broke, caught = pd.to_datetime(re.search(r"On (\S+) it silently fell.*?alarm on (\S+),", story).groups())
    assert pd.Timedelta(0) < caught - broke < pd.Timedelta(days=100)
    assert "fixed_model@v2 is clearly better than fixed_model@v1." in story
    assert "Neither is clearly better" in story and "at 5% of the cost" in story
    assert int(re.search(r"careful_planner gets (\d+)% of the weight", story)[1]) > 50
    expert, broken = re.search(r"For up: sector_expert (\d+)%.*news_reader (\d+)%", story).groups()
    assert int(expert) > 40 and int(broken) < 5 and "The council decides up." in story

    commands = re.findall(r"See: +kobo (.+)", printed)
    assert len(commands) == 5
    for command in commands:
        assert subprocess.check_output([sys.executable, "-m", "kobo.cli", *shlex.split(command)])

    # The council that a sensor holds later has the same members, so it has earned weights too.
    later = Workspace.open("demo").council("And finance?", symbol="SIMF", horizon_days=20)
    assert max(later.weights, key=later.weights.get) == "cheap_model"
