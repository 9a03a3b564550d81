import os
import shutil

import pytest

from kobo.importers.inbox import import_inbox
from kobo.settings.workspace import written_settings

HEADER = "ref;bot;when;view;sure\n"
FLAGS = ["--map=ref=question,bot=agent,when=made_at,view=answer,sure=confidence", "--date-order=dmy"]


def append(path, text):
    with path.open("a") as file:
        file.write(text)
    os.utime(path, (1e9, 1e9))
    return path


def sweep(office):
    return import_inbox(office.folder, office.ledger, written_settings(office.folder))


def days(office):
    return [call["made_at"][:10] for call in office.stored("call")]


@pytest.fixture
def log(office, tmp_path):
    path = append(tmp_path / "log.csv", HEADER + "q1;a;03/04/2024;yes;0,8\n")
    office.run("import", "calls", path, *FLAGS, "--resolves-after=1d", "--save-mapping=desk")
    return path


def test_a_log_in_the_mappings_folder_stays_and_is_read_as_it_grows(office, log):
    (link := office.folder.inbox / "desk" / "log.csv").symlink_to(log)
    append(log, "q2;a;05/04/2024;no;0,6\n")
    assert [each.result.receipt.added["call"] for each in sweep(office)] == [1]
    assert sweep(office) == [] and link.exists() and days(office) == ["2024-04-03", "2024-04-05"]

    append(log, "q3;a;06/04/2024;no;0")
    assert "last line is left" in sweep(office)[0].result.notices[0] and len(days(office)) == 2
    append(log, ",6\n")
    assert sweep(office) and office.stored("call")[2]["confidence"] == 0.6

    mended = log.read_text()
    append(log, "q4;a;soon;no;0,6\n")
    reason = office.folder.inbox / "refused" / "desk" / "log.csv.reason.txt"
    assert sweep(office)[0].reason in reason.read_text() and sweep(office) == []
    log.write_text("")
    append(log, mended)
    assert sweep(office)[0].result and days(office)[2:] == ["2024-04-06"] and not reason.exists()


def test_a_dropped_file_with_the_same_columns_and_the_flag_both_use_it(office, log, tmp_path):
    append(office.folder.inbox / "export.csv", HEADER.upper() + "q2;a;05/04/2024;no;0,6\n")
    assert sweep(office)[0].moved_to.parent.name == "imported"
    later = append(tmp_path / "later.csv", HEADER + "q3;a;06/04/2024;no;0,6\n")
    office.run("import", "calls", later, "--mapping=desk", "--date-order=mdy")
    assert days(office) == ["2024-04-03", "2024-04-05", "2024-06-04"]


def test_what_the_first_file_showed_is_kept_for_one_too_short_to_show_it(office, tmp_path):
    header = "question,agent,made_at,answer,confidence\n"
    office.run(
        "import", "calls", append(tmp_path / "a.csv", header + "q,a,13/04/2024,yes,80\n"), "--save-mapping=m"
    )
    office.run(
        "import", "calls", append(tmp_path / "b.csv", header + "r,a,01/05/2024,yes,1\n"), "--mapping=m"
    )
    assert (days(office)[1], office.stored("call")[1]["confidence"]) == ("2024-05-01", 0.01)


def test_two_mappings_that_fit_are_not_chosen_between(office, log):
    office.run("import", "calls", log, "--mapping=desk", "--time-zone=Asia/Tokyo", "--save-mapping=tokyo")
    append(office.folder.inbox / "export.csv", log.read_text())
    assert "desk, tokyo all fit" in sweep(office)[0].reason


def test_another_tools_log_is_followed(office, real_data):
    (source,) = (real_data / "peer_logs").rglob("ledger.jsonl")
    office.run("import", "calls", source, "--from=ai-hedge-fund", "--horizon-days=5", "--save-mapping=fund")
    append(shutil.copyfile(source, office.folder.inbox / "fund" / "ledger.jsonl"), "")
    receipt = sweep(office)[0].result.receipt
    assert receipt.unchanged["call"] == len(office.stored("call")) > 0 and not receipt.added


@pytest.mark.parametrize(
    ("kind", "flag", "said"),
    [
        ("calls", "--mapping=dsk", "desk"),
        ("reviews", "--mapping=desk", "is for `kobo import calls`"),
        ("calls", "--save-mapping=../up", "cannot name a mapping"),
        ("calls", "--save-mapping=Calls", "its own use"),
    ],
)
def test_a_mistake_is_named(office, log, kind, flag, said):
    assert said in office.run("import", kind, log, flag, status=2).stderr
