"""Who may reach the app, and what it says when the workspace is damaged."""

import pytest
from app_client import (
    API_TOKEN,
    OWN,
    TOKEN,
    client_of,
    form_fields,
    post,
    soup_of,
    text_of,
)

from kobo import KoboError
from kobo.web.guard import Guard

CALL = {"question": "q", "agent": "a", "answer": "yes"}
AGENT = {"Authorization": f"Bearer {API_TOKEN}"}


def test_foreign_hosts_cross_site_posts_and_huge_bodies_are_refused(office):
    client, call = client_of(office), {"question": "q", "agent": "a", "answer": "yes"}
    assert client.get("/", headers={"Host": "evil.example"}).status_code == 400
    for origin in ("http://evil.example", "http://127.0.0.1:9", "null"):
        assert client.post("/api/record_call", json=call, headers={"Origin": origin}).status_code == 403
    assert client.post("/new", data={"what": "task", "goal": "x"}).status_code == 403
    assert client.post("/api/record_call", content=b" " * 2**21).status_code == 413
    assert office.stored("call") == office.stored("task") == []


def test_another_address_needs_a_token_and_an_agents_token_approves_nothing(office):
    with pytest.raises(KoboError, match="KOBO_TOKEN"):
        Guard("0.0.0.0")
    client, agent = (
        client_of(office, host="0.0.0.0", token=TOKEN, api_token=API_TOKEN),
        {"Authorization": f"Bearer {API_TOKEN}"},
    )
    call = {"question": "q", "agent": "a", "answer": "yes"}
    assert client.get("/agents").url.path == "/sign-in"
    assert [client.post("/api/record_call", json=call, headers=each).status_code for each in ({}, agent)] == [
        401,
        200,
    ]
    assert client.post("/task?id=x", data={"action": "approve"}, headers=agent | OWN).status_code == 401
    signed = [
        client.post("/sign-in", data={"name": "Zoë", "token": each}, headers=OWN)
        for each in (API_TOKEN, TOKEN)
    ]
    assert [each.url.path for each in signed] == ["/sign-in", "/"]


def test_sign_in_returns_to_the_page_that_was_asked_for_and_sign_out_ends_it(office):
    client = client_of(office, token=TOKEN)
    form = form_fields(client.get("/audit?show=all"), "form") | {"name": "Zoë", "token": TOKEN}
    page = post(client, "/sign-in", **form)
    assert page.url.raw_path == b"/audit?show=all" and "Signed in as Zoë" in text_of(page, "header")
    for elsewhere in ("//other.example", "/\\other.example", "http://other.example", "/\t/other.example"):
        reply = client.post("/sign-in", data=form | {"next": elsewhere}, headers=OWN, follow_redirects=False)
        assert reply.headers["location"] == "/"
    post(client, "/sign-out")
    assert client.get("/audit").url.path == client.get("/healthy").url.path == "/sign-in"
    assert post(client, "/sign-in").text == "The address or the form was incomplete."


def test_the_apis_token_can_be_required_on_loopback(office):
    with pytest.raises(KoboError, match="KOBO_API_TOKEN"):
        Guard(requires_api_token=True)
    client = client_of(office, api_token=API_TOKEN, requires_api_token=True)
    replies = [
        client.post("/api/record_call", json=CALL, headers=each)
        for each in ({}, {"Authorization": "Bearer x"}, AGENT)
    ]
    assert [each.status_code for each in replies] == [401, 401, 200] and client.get("/add").status_code == 200


def test_every_refusal_of_the_api_is_json(office):
    client = client_of(office, token=TOKEN, api_token=API_TOKEN)
    replies = [
        client.post("/api/agents", json={}),
        client.post("/api/agents", json={}, headers=AGENT | {"Host": "other.example"}),
        client.post("/api/agents", json={}, headers=AGENT | {"Origin": "null"}),
        client.post("/api/agents", content=b" " * 2**21, headers=AGENT),
        client.post("/api/agents", content=b"[", headers=AGENT),
        client.get("/api/agents", headers=AGENT),
        client.post("/api/agent", json={}, headers=AGENT),
        client.post("/api/a/b", json={}, headers=AGENT),
        client.post(
            "/api/record_review", json={"task": "t", "agent": "a", "verdict": "approved"}, headers=AGENT
        ),
        client.post("/api/record_call", json=CALL | {"made_at": "2020-01-01"}, headers=AGENT),
    ]
    assert [each.status_code for each in replies] == [401, 400, 403, 413, 400, 405, 404, 404, 403, 400]
    assert all(each.json().keys() == {"error"} for each in replies)
    assert office.stored("call") == office.stored("review") == []


def test_damaged_results_and_a_lost_ledger_are_explained(office):
    client, call = client_of(office), {"question": "q", "agent": "a", "answer": "yes"}
    assert client.post("/api/record_call", json=call).status_code == 200
    office.folder.snapshots.mkdir()
    (office.folder.snapshots / "CURRENT").write_text("")
    assert "A refresh rebuilds them" in text_of(page := client.get("/")) and soup_of(page).select(
        '[action="/refresh"]'
    )
    office.folder.ledger_file.unlink()
    assert "kobo restore BACKUP" in client.get("/").text
    assert "kobo restore BACKUP" in client.post("/api/record_call", json=call).json()["error"]
