"""Uploading a file, seeing how it is read, and confirming it."""

import pytest
from app_client import (
    MARKUP,
    OWN,
    TOKEN,
    client_of,
    form_fields,
    post,
    rows_of,
    soup_of,
    text_of,
)

from kobo.importers.options import ImportOptions, parse_duration
from kobo.web.reading_form import form_of, options_of
from kobo.web.refresher import Refresher

pytestmark = pytest.mark.slow

LOG = "question,agent,answer,outcome,mood\nq1,a,yes,yes,calm\nq1,b,no,yes,calm\n"


@pytest.fixture
def client(office, monkeypatch):
    """The browser tests run the refresh that follows."""
    monkeypatch.setattr(Refresher, "start", lambda self: None)
    return client_of(office)


def upload(client, content, name="log.csv", kind="calls", headers=OWN):
    return client.post("/upload", files={"file": (name, content)}, data={"kind": kind}, headers=headers)


def press(client, page, action, **changes):
    form = "main > form"
    address = soup_of(page).select_one(form)["action"]
    return post(client, address, **form_fields(page, form) | changes | {"action": action})


def kept_files(office):
    return [path for path in (office.folder.cache / "uploads").rglob("*") if path.is_file()]


def test_nothing_is_stored_until_the_reading_that_was_shown_is_confirmed(office, client):
    page = upload(client, LOG)
    assert "2 rows: 2 calls are graded." in text_of(page) and "Columns left out: 'mood'" in text_of(page)
    page = press(client, page, "import", **{"column:mood": "(context)"})
    assert "nothing is imported yet" in text_of(page) and not office.stored("call")
    press(client, page, "import")
    assert office.workspace.credibility("a", context={"mood": "calm"}).n == 1 and not kept_files(office)
    assert "imported or cancelled already" in text_of(press(client, page, "import"))
    assert rows_of(client.get("/audit"))[0][0].startswith("Imported log.csv: 2 calls, 1 outcome")
    post(client, "/audit?entry=1", reason="wrong file")
    assert not office.stored("call") and rows_of(client.get("/audit"))[0][2] == "wrong file"


def test_a_refused_file_is_shown_under_changes_that_read_it(office, client):
    page = upload(client, "question,agent,made_at,answer\nq1,a,03/04/2025,yes\n")
    alert = text_of(page, "[role=alert]")
    assert (
        "KOBO has guessed" in alert
        and "Date order: day first" in alert
        and "/uploads/" not in alert
        and "--" not in alert
    )
    press(client, press(client, page, "read", date_order="dmy"), "import")
    assert office.stored("call")[0]["made_at"].startswith("2025-04-03")


def test_a_column_that_was_left_out_is_kept_as_context_with_one_press(office, client):
    page = upload(client, LOG)
    button = soup_of(page).select_one("[name=as_context]")
    press(client, press(client, page, "", as_context=button["value"]), "import")
    assert office.stored("call")[0]["tags"] == {"mood": "calm"}


def test_columns_with_unknown_names_can_be_named(office, client):
    page = upload(client, "x,y,z\n1,1,1\n")
    page = press(client, page, "read", **{"column:x": "question", "column:y": "agent", "column:z": "agent"})
    assert "Two columns are read as “Agent”" in text_of(page)
    press(client, press(client, page, "read", **{"column:z": "correct"}), "import")
    assert [each["correct"] for each in office.stored("grade")] == [1]


def test_a_tools_log_is_read_as_the_command_reads_it(office, client, real_data):
    page = upload(client, (real_data / "tool_logs" / "promptfoo" / "leads.json").read_bytes(), "leads.json")
    assert "Read as a log of promptfoo" in text_of(page) and "--" not in text_of(page)
    press(client, page, "import")
    assert "Use gemini-2.5-flash" in text_of(client.get("/"))


def test_an_upload_meets_the_guards_and_the_imports_limits(office, client, monkeypatch):
    assert upload(client, LOG, headers={"Origin": "http://other.example"}).status_code == 403
    assert upload(client_of(office, token=TOKEN), LOG).url.path == "/sign-in"
    assert upload(client, LOG, headers=OWN | {"Content-Length": str(2 * 10**9)}).status_code == 413
    assert not kept_files(office)
    page = upload(client, LOG + " " * 2**21, f"../../{MARKUP}.csv".replace('"', ""))
    assert "<img" not in page.text and kept_files(office)[0].parents[2] == office.folder.cache
    press(client, page, "cancel")
    assert not kept_files(office) and client.get("/reading?id=..").status_code == 400
    monkeypatch.setattr("kobo.importers.files.limits.MAX_ROWS", 1)
    assert "more than the limit of 1 rows" in text_of(upload(client, LOG))


def test_the_form_holds_every_option_that_a_refusal_may_propose():
    options = ImportOptions(
        mapping={"a+b": "question", "c": ""},
        values={"agent": "x", "level": "80%"},
        tags=("d",),
        wide=True,
        max_score=10,
        resolves_after=parse_duration("30min"),
        horizon_days=0,
        skip_bad_rows=True,
    )
    assert options_of(form_of(options)) == options
