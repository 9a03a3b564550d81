import json
import os
import re

import openpyxl
import pandas as pd
import pytest
from storage import places_holding

from kobo import KoboError
from kobo.importers.inbox import import_inbox
from kobo.settings.workspace import written_settings

HEAD = "question,agent,made_at,answer\n"
NAME = "Zoé O'Quill"


def drop(office, files):
    for name, text in files.items():
        (path := office.folder.inbox / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (1e9, 1e9))
    return import_inbox(office.folder, office.ledger, written_settings(office.folder))


def kept(office):
    imported = office.folder.inbox / "imported"
    return sorted(path.relative_to(imported).as_posix() for path in imported.rglob("*") if path.is_file())


def documents(office):
    return sorted(each["document"] for each in office.stored("document"))


def test_other_people_and_other_things_stay(office):
    office.know(
        his="Иван написал отчёт", hers="Иванова написала", fiscal="Bilan de l'année fiscale", ann="Ask Ann."
    )
    assert "his: [Иван] написал отчёт" in office.run("forget", "--person", "Иван", "--yes").stderr
    office.run("forget", "--person", "Ann", "--yes")
    assert documents(office) == ["fiscal", "hers"]


@pytest.fixture
def will(office):
    office.know(deploy="We will deploy on Tuesdays", left="Will left in June")
    office.workspace.record_call("Will it ship?", "Will", answer="yes")


def test_doubtful_matches_are_shown_and_stay(office, will):
    said = office.run("forget", "--person", "Will", "--yes").stderr
    assert "1. deploy: We [will] deploy on Tuesdays (it is also an everyday word)" in said
    assert "Left alone: 3 of" in said
    [call] = office.stored("call")
    assert (call["question"], call["agent"][:7], documents(office)) == (
        "Will it ship?",
        "person-",
        ["deploy", "left"],
    )


@pytest.mark.parametrize(("flags", "typed"), [(["--also", "2", "--yes"], None), ([], "y\n2\n")])
def test_a_doubtful_match_goes_once_it_is_chosen(office, will, flags, typed):
    office.run("forget", "--person", "Will", "--also", "all", "--dry-run")
    assert "--also takes" in office.run("forget", "--person", "Will", "--also", "4", status=2).stderr
    office.run("forget", "--person", "Will", *flags, typed=typed)
    assert (documents(office), office.stored("call")[0]["question"]) == (["deploy"], "Will it ship?")


def test_copies_in_any_format_go_and_what_cannot_be_checked_is_listed(office):
    office.workspace.record_call("q", "Zoe\u0301 O\u2019Quill", answer="yes")
    (imported := office.folder.inbox / "imported").mkdir()
    table = f"{HEAD}q,{NAME},2026-01-05,yes\n"
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        (imported / f"{encoding}.csv").write_text(table.replace("'", "\u2019"), encoding)
    (imported / "escaped.json").write_text(json.dumps([{"note": f"Hello\n{NAME}"}]))
    (imported / "page.html").write_text("<p>Zo&eacute;&nbsp;<b>O&#39;Quill</b></p>")
    (imported / "other.csv").write_text(table.replace("Quill", "Quiller") + "r,bot,,Zoé\nO'Quill,bot,,no\n")
    pd.DataFrame({"agent": [NAME] * 50}).to_parquet(imported / "calls.parquet")
    book = openpyxl.Workbook()
    book.active.append([NAME])
    book.save(imported / "calls.xlsx")
    (imported / "scan.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    (imported / "cut.xlsx").write_bytes((imported / "calls.xlsx").read_bytes()[:500])
    drop(office, {"calls/unread.csv": f"who,what\n{NAME},x\n"})
    said = office.run("forget", "--person", NAME, "--yes").stderr
    assert kept(office) == ["cut.xlsx", "other.csv", "scan.png"]
    assert re.findall(r"Could not check \S+/(\S+)", said) == ["cut.xlsx", "scan.png"]
    # The ledger has nothing of a refused file, so that may be its only copy.
    assert re.findall(r"still occurs in \S+/(\S+)", said) == ["unread.csv"]


def test_forgetting_a_document_deletes_only_its_own_copies(office):
    drop(
        office,
        {"docs/hr/notes.md": "Salaries", "docs/eng/notes.md": "Builds", "docs/eng/notes-2024.md": "Old"},
    )
    drop(office, {"docs/hr/notes.md": "Salaries, again", "docs/legal/notes.md": "Salaries"})
    for path in (office.folder.inbox / "imported" / "renamed.md", office.folder.root / "mine.md"):
        path.write_text("Salaries, again")
    preview = office.run("forget", "hr/notes.md", "--dry-run").stderr
    said = office.run("forget", "hr/notes.md", "--yes").stderr
    assert re.findall("To be deleted: (.*)", preview) == re.findall("Deleted (.*)", said) != []
    assert f"also in {office.folder.root / 'mine.md'}" in said
    assert kept(office) == ["docs/eng/notes-2024.md", "docs/eng/notes.md", "docs/legal/notes.md"]


@pytest.mark.parametrize("step", ["own_copies", "erase_rows", "index_text", "compact_index"])
@pytest.mark.parametrize("target", [["secret.md"], ["--person", "Xavier Xylograph"]])
def test_an_erasure_that_fails_midway_is_finished_by_the_next(office, monkeypatch, step, target):
    def fail(*_):
        raise KoboError("The power went.")

    drop(office, {"docs/secret.md": "Ask Xavier Xylograph"})
    assert office.workspace.search("xylograph")
    with monkeypatch.context() as patch:
        patch.setattr(f"kobo.admin.erasure.{step}", fail)
        office.run("forget", *target, "--yes", status=2)
    office.run("forget", *target, "--yes")
    assert places_holding(office.folder, "xylograph") == []
    office.run("forget", *target, "--yes", status=2)


def test_a_damaged_index_does_not_stop_an_erasure(office):
    drop(office, {"docs/secret.md": "A xylograph"})
    assert office.workspace.search("xylograph")
    for path in office.folder.index.glob("*.sqlite"):
        path.write_bytes(b"damaged" * 20 + path.read_bytes()[140:])
    office.run("forget", "secret.md", "--yes")
    assert places_holding(office.folder, "xylograph") == []


def test_a_growing_log_does_not_bring_the_person_back(office, tmp_path):
    rows = f"{HEAD}q,{NAME},2026-01-05,yes\nzoe o'quill?,bot,2026-01-05,no\n"
    rows += f"bad,{NAME},never,no\nodd,bot,never,no\n"
    (tmp_path / "log.csv").write_text(rows)
    office.run("import", "calls", tmp_path / "log.csv", "--skip-bad-rows", "--save-mapping", "desk")
    drop(office, {"desk/log.csv": rows})
    said = office.run("forget", "--person", NAME, "--also", "all", "--yes").stderr
    before = office.stored("call")
    [delivery] = drop(office, {"desk/log.csv": f"{rows}r,{NAME},2026-01-06,no\n"})
    assert delivery.result.receipt.added == {"call": 1} and not delivery.result.receipt.corrected
    assert {call["agent"] for call in office.stored("call")} == {call["agent"] for call in before}
    assert places_holding(office.folder, "quill") == [office.folder.inbox / "desk" / "log.csv"]
    assert "desk/log.csv" in said and "odd,bot" in (office.folder.root / "rejects" / "log.csv").read_text()


def test_undoing_the_suppression_lets_a_namesake_in(office, tmp_path):
    office.workspace.record_call("q", NAME, answer="yes")
    office.run("forget", "--person", NAME, "--yes")
    office.run("undo", 2)
    (tmp_path / "log.csv").write_text(f"{HEAD}r,{NAME},2026-01-05,yes\n")
    office.run("import", "calls", tmp_path / "log.csv")
    assert [call["agent"] == NAME for call in office.stored("call")] == [False, True]


def test_two_spellings_of_a_name_stay_two_agents(office, tmp_path):
    (log := tmp_path / "log.csv").write_text(f"{HEAD}q,Ann Lee,2026-01-05,yes\nq,ann_lee,2026-01-05,no\n")
    office.run("import", "calls", log)
    office.workspace.record_decision("q", "yes", weights={"Ann Lee": 0.5, "ann_lee": 0.2})
    office.run("forget", "--person", "Ann Lee", "--yes")
    assert "Nothing changed" in office.run("import", "calls", log).stderr
    weights = office.stored("decision")[0]["weights"]
    assert {call["answer"]: weights[call["agent"]] for call in office.stored("call")} == {
        "yes": 0.5,
        "no": 0.2,
    }
    assert places_holding(office.folder, "ann_lee") == []
