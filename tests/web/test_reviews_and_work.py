"""Settling drafts, writes and councils, and following work that was asked for."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from app_client import (
    OWN,
    client_of,
    form_fields,
    post,
    printed,
    rows_of,
    text_of,
)
from filelock import FileLock
from model_server import Raw
from tool_calls import calling, with_tools

from kobo.base.clock import stamp
from kobo.oversight.digests import watch
from kobo.records.ledger_schema import MODEL_CALL
from kobo.warehouse.store import warehouse_lock

pytestmark = pytest.mark.slow


def when_not_running(client):
    for _ in range(600):
        if "Running" not in text_of(page := client.get("/work"), "#pending"):
            return page
        time.sleep(0.1)
    raise AssertionError("It is still running.")


def test_a_double_click_records_one_verdict_during_a_refresh_and_keeps_the_edit(office):
    office.run("task", "Write a note")
    client, address = client_of(office), f"/task?id={office.stored('task')[0]['task']}"
    with warehouse_lock(office.folder):
        first, second = (
            client.post(address, data={"action": "approve", "text": text}, headers=OWN)
            for text in ("Mine", "Theirs")
        )
    assert (first.status_code, second.status_code, len(office.stored("review"))) == (200, 409, 1)
    assert "settled already" in second.text and "Theirs" in second.text


def test_a_reason_to_reject_does_not_go_with_approve(office):
    office.run("task", "Write a note")
    client, address = client_of(office), f"/task?id={office.stored('task')[0]['task']}"
    refused = post(client, address, action="approve", text="Mine", objection="Too long")
    assert refused.status_code == 409 and not office.stored("review")
    post(client, address, **form_fields(refused, "#review"), action="reject")
    assert [(each["verdict"], each["reason"]) for each in office.stored("review")] == [
        ("rejected", "Too long")
    ]


def test_running_a_write_keeps_the_edit_and_says_what_came_of_it(office, tmp_path):
    posted, client = with_tools(office, tmp_path), client_of(office)
    for goal in ("First", "Second"):
        office.server.script = calling("notes.post", text=goal)
        office.run("task", goal, "--type", "general")
    first, second = (
        f"/write?id={each['action']}" for each in sorted(office.stored("action"), key=lambda each: each["at"])
    )
    page = post(client, first, action="approve", text="My edit")
    assert text_of(page, ".notice.good") == "The write was carried out." and "First" in posted.read_text()
    assert form_fields(page, "#review")["text"] == "My edit"
    office.configure()
    page = post(client, second, action="approve")
    assert text_of(page, ".notice.bad") == "The write did not happen." and not text_of(page, ".notice.good")


def test_an_override_is_the_result_and_its_reason_never_approves(office):
    office.workspace.council("Which day?", ["Monday", "Friday"], members=["pm", "critic"])
    client, address = client_of(office), "/council?id=Which+day%3F"
    for fields in ({"action": "approve", "note": "Stale"}, {"answer": "Monday", "reason": "stale_data"}):
        assert post(client, address, **fields).status_code == 409
    assert not office.stored("review")
    post(client, address, answer="Friday", reason="stale_data", note="The date moved")
    decision = text_of(client.get(address), "#decision")
    assert decision.startswith("Decision: Friday") and decision.endswith(
        "“Monday”. Why: stale data: The date moved"
    )
    assert rows_of(client.get("/audit"))[0][::2][:2] == [
        "Overrode the council's “Monday” with “Friday” Which day?",
        "stale data: The date moved",
    ]


def test_two_clicks_make_one_task_whose_failure_shows_until_it_is_done(office):
    client = client_of(office)
    with ThreadPoolExecutor(2) as pool:
        pages = list(pool.map(lambda _: post(client, "/new", what="task", goal="Write a note"), range(2)))
    (task,) = office.stored("task")
    assert "Saved, but not started" in text_of(pages[0]) and "Not started Write a note" in text_of(pages[1])
    start = f"/work?kind=task&id={task['task']}"
    office.server.script = lambda asked: Raw(status=401)
    post(client, start, action="start")
    assert "Failed Write a note" in text_of(when_not_running(client), "#pending")
    assert "A task did not finish" in text_of(client.get(f"/task?id={task['task']}"))
    assert "1 failed" in text_of(client.get("/"), "#needs-you") and "Work failed" in text_of(
        client.get("/signals")
    )
    office.server.script = lambda asked: None
    post(client, start, action="start")
    assert not text_of(when_not_running(client), "#pending") and "Work failed" not in text_of(
        client.get("/signals")
    )


def test_a_council_is_listed_until_it_meets_and_one_that_cannot_is_refused(office, monkeypatch):
    client, asked = client_of(office), {"what": "council", "text": "Which?", "options": "A\r\nB"}
    with FileLock(office.folder.up_lock):
        assert "Queued Which?" in text_of(post(client, "/new", **asked), "#pending")
    assert office.stored("question") == [
        {"question": "Which?", "text": "Which?", "options": ["A", "B"], "convene": True}
    ]
    assert not text_of(post(client, "/work?kind=council&id=Which%3F", action="call_off"), "#pending")
    post(client, "/new", **asked)
    post(client, "/work?kind=council&id=Which%3F", action="start")
    assert rows_of(when_not_running(client))[0][:2] == ["Which?", "A"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    office.configure('council.members.product = ["pm", "critic"]')
    refused = post(client, "/new", **asked | {"text": "Which feature?"})
    assert refused.status_code == 400 and 'value="Which feature?"' in refused.text
    assert len(office.stored("question")) == 1


def test_a_signal_goes_with_its_cause(office):
    office.run("task", "Write a note", "--stakes", "high")
    with office.ledger.write("model_call") as writer:
        writer.append(MODEL_CALL, [{"run": "r", "id": "1", "at": stamp(writer.now), "cost_usd": 1}])
    office.configure("models.month_budget_usd = 0.001")
    watch(office.workspace.session())
    client = client_of(office)
    assert "The stakes of “Write a note” are high" in text_of(client.get("/signals"))
    assert {each["kind"] for each in printed(office, "signals")} == {
        "budget",
        "council_suggested",
        "knowledge_gap",
    }
    office.configure()
    office.run("review", office.stored("task")[0]["task"], "--approve")
    assert printed(office, "signals") == [] and "There are none" in text_of(client.get("/signals"))


def test_the_app_and_the_command_both_sum_every_call_of_a_long_run(office):
    for run, count in (("replay", 2500), ("council", 3)):
        with office.ledger.write("model_call") as writer:
            usual = {
                "run": run,
                "at": stamp(writer.now),
                "input_tokens": 10,
                "output_tokens": 2,
                "cost_usd": 0.25,
            }
            calls = [usual | {"id": str(n), "status": "ok" if n else "failed"} for n in range(count)]
            writer.append(MODEL_CALL, calls)
    assert rows_of(client_of(office).get("/spending")) == [
        ["Council", "3", "1", "36", "$0.750"],
        ["Replay", "2,500", "1", "30,000", "$625.000"],
    ]
    assert {row.pop("run"): list(row.values()) for row in printed(office, "spending")} == {
        "replay": [2500, 25_000, 5000, 625],
        "council": [3, 30, 6, 0.75],
    }
