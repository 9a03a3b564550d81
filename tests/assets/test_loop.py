"""The whole loop under a running `kobo up`, with no command in between."""

import signal
import sys
import time

import psutil
import pytest

from kobo import KoboError

MEMBERS = "def sharp(brief):\n    return 'no', 0.9\n\n\ndef dull(brief):\n    return 'yes', 0.3\n"


def eventually(find):
    for _ in range(600):
        try:
            if found := find():
                return found
        except KoboError:
            pass
        time.sleep(0.5)
    pytest.fail("It did not happen in five minutes.")


@pytest.mark.opt_in
def test_a_dropped_question_is_decided_and_its_outcome_moves_the_next_councils_weights(office):
    (office.folder.root / "team.py").write_text(MEMBERS)
    office.configure(
        'council.members.general = ["team.py:sharp", "team.py:dull"]',
        "schedule.sensor_seconds = 5",
        "schedule.inbox_quiet_seconds = 0",
        'credibility.method = "simple"',
    )
    inbox, workspace = office.folder.inbox, office.workspace
    (inbox / "questions.csv").write_text("question,options,convene\nfirst,yes|no,true\n")
    up = psutil.Popen([sys.executable, "-m", "kobo.cli", "up"])
    try:
        (first,) = eventually(lambda: office.stored("decision"))
        assert (first["action"], first["weights"]) == ("no", {"sharp": 0.5, "dull": 0.5})
        (inbox / "outcomes.csv").write_text("question,outcome\nfirst,no\n")
        assert eventually(lambda: workspace.credibility("sharp").score) == 1
        assert len(workspace.table("shapley_attributions").query("game == 'skill'")) == 2
        (inbox / "questions2.csv").write_text("question,options,convene\nsecond,yes|no,true\n")
        (second,) = eventually(lambda: office.stored("decision")[1:])
        assert second["weights"]["sharp"] > 0.9 and len(office.stored("call")) == 4
    finally:
        up.send_signal(signal.SIGTERM)
        up.wait(60)
