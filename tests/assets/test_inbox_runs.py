"""Each file in the inbox is imported by a run, which says what came of it."""

import os
import time

import dagster as dg
import pytest
from daemon import Daemon, later

from kobo.importers import inbox
from kobo.warehouse.store import warehouse_lock
from kobo_assets.runtime.run_ownership import claim_run

pytestmark = pytest.mark.slow

SENSOR = "import_inbox_files"
HEADER = "question,agent,made_at,answer\n"
GOOD, BAD = "q1,a,2024-01-01,yes\n", "q2,a,soon,yes\n"


@pytest.fixture
def daemon(office):
    return Daemon(office.folder)


def drop(office, name, text, modified=1e9):
    (path := office.folder.inbox / name).write_text(text)
    os.utime(path, (modified, modified))
    return path


def test_a_file_is_a_run_with_its_kind_and_counts_and_a_refusal_is_a_failure_with_its_reason(office, daemon):
    drop(office, "june.csv", HEADER + GOOD + GOOD.replace(",a,", ",b,"))
    drop(office, "bad.csv", HEADER + BAD, 1e9 + 1)
    drop(office, "memo.md", "The launch is in secret.", 1e9 + 2)
    with warehouse_lock(office.folder):
        june, bad, memo = daemon.tick(SENSOR)
    assert (june.tags["kobo/file"], june.result) == ("june.csv", "imported 2 rows of calls")
    (shown,) = june.materialized
    assert (shown["file"], shown["kind"], shown["rows"]) == ("june.csv", "calls", 2)
    assert shown["records"] == [{"record": "call", "added": "2", "corrected": "0", "unchanged": "0"}]
    assert (bad.tags["kobo/file"], bad.result, bad.is_success) == ("bad.csv", "refused", False)
    assert "line 2" in bad.observed[0]["reason"] and bad.observed[0]["reason"] in bad.error
    assert memo.materialized[0]["kind"] == "documents" and "in secret" not in daemon.history()
    assert daemon.why_not(SENSOR) == "The inbox holds nothing new."
    (office.folder.inbox / "refused" / "bad.csv").rename(office.folder.inbox / "bad.csv")
    assert [run.result for run in daemon.tick(SENSOR)] == ["refused"]


def test_a_file_that_is_still_being_written_waits_even_if_its_run_was_requested(office, daemon):
    drop(office, "x.csv", HEADER + "q1,a,20")
    (request,) = daemon.preview(SENSOR).run_requests
    office.configure("schedule.inbox_quiet_seconds = 3600")
    path = drop(office, "x.csv", HEADER + GOOD, time.time())
    assert daemon.execute("inbox_import", request.run_config).result == "nothing to do" and path.exists()
    assert daemon.why_not(SENSOR) == "x.csv is still being written."


def test_many_files_share_a_run_and_one_that_breaks_it_holds_back_no_other(office, daemon, monkeypatch):
    for number in range(20):
        drop(
            office,
            f"{number}.csv",
            HEADER + (BAD if number == 9 else GOOD.replace("q1", f"q{number}")),
            1e9 + number,
        )
    parse_file = inbox.parse_file
    monkeypatch.setattr(
        inbox, "parse_file", lambda *given: 1 / (given[1].name != "0.csv") and parse_file(*given)
    )
    assert [(run.tags["kobo/file"], run.is_success) for run in daemon.tick(SENSOR)] == [("20 files", False)]
    assert [run.is_success for run in daemon.tick(SENSOR)] == [False, True, True, True]
    monkeypatch.setattr(inbox, "parse_file", parse_file)
    with later(61):
        (run,) = daemon.tick(SENSOR)
    assert (run.result, len(run.materialized), len(office.stored("call"))) == ("refused", 16, 19)
    assert [each["file"] for each in run.observed] == ["9.csv"]


def test_a_run_waits_for_an_earlier_files_run_but_not_for_one_that_was_killed(office, daemon, monkeypatch):
    drop(office, "x.csv", HEADER + GOOD)
    (request,), instance, waits = daemon.preview(SENSOR).run_requests, daemon.instance, []
    earlier = instance.add_run(
        dg.DagsterRun("inbox_import", status=dg.DagsterRunStatus.STARTED, tags={"kobo/file": "questions.csv"})
    )

    def kill_the_earlier_run(_):
        waits.append(office.stored("call"))
        instance.add_run_tags(earlier.run_id, {".dagster/kobo_process": "1 0"})

    with claim_run(instance, earlier.run_id, office.folder):
        assert daemon.why_not(SENSOR) == "An import is under way."
        monkeypatch.setattr("time.sleep", kill_the_earlier_run)
        assert daemon.execute("inbox_import", request.run_config, request.tags).is_success
    assert waits == [[]] and len(office.stored("call")) == 1


def test_a_growing_log_is_read_once_a_minute_and_a_refused_one_at_once_when_mended(office, daemon, tmp_path):
    (tmp_path / "log.csv").write_text(HEADER + GOOD)
    office.run("import", "calls", tmp_path / "log.csv", "--save-mapping=desk")
    drop(office, "desk/log.csv", HEADER + GOOD)
    assert [run.is_success for run in daemon.tick(SENSOR)] == [True] and daemon.tick(SENSOR) == []
    drop(office, "desk/log.csv", HEADER + GOOD + BAD)
    assert "desk/log.csv has changed, and is read again in" in daemon.why_not(SENSOR)
    office.configure("schedule.growing_log_seconds = 0")
    assert [run.result for run in daemon.tick(SENSOR)] == ["refused"] and daemon.tick(SENSOR) == []
    drop(office, "desk/log.csv", HEADER + GOOD + BAD + "q3,a,2024-01-03,no\n")
    assert "was refused and has only grown since" in daemon.why_not(SENSOR)
    drop(office, "desk/log.csv", HEADER + GOOD + "q2,a,2024-01-02,yes\nq3,a,2024-01-03,no\n")
    assert [run.result for run in daemon.tick(SENSOR)] == ["imported 3 rows of calls"]


def test_a_forgotten_name_does_not_come_back_in_a_files_name_or_its_refusal(office, daemon):
    office.workspace.record_call("q", "Zelda Quillfeather", answer="yes")
    office.run("forget", "--person", "Zelda Quillfeather", "--yes")
    drop(office, "from Zelda Quillfeather.csv", HEADER + "q2,a,Zelda Quillfeather,yes\n")
    (run,) = daemon.tick(SENSOR)
    assert "person-" in run.error and "Quillfeather" not in daemon.history()
