import asyncio
import json
import re
import sys
from html import unescape

import numpy as np
import pytest
from fastapi.testclient import TestClient
from forecasts_of import forecasts_of
from mcp import Client, StdioServerParameters
from pipeline import Team
from results_of import results_of
from simulated import as_csv, yes_no_log

from kobo import KoboError
from kobo.base.clock import stamp
from kobo.records.ledger_schema import MODEL_CALL
from kobo.serving.agent_profiles import AgentProfiles
from kobo.warehouse.store import warehouse_lock
from kobo.web.app import build_app
from kobo.web.guard import Guard

MARKUP = '<img src=x onerror="alert(1)">'
TOKEN, API_TOKEN = "people-people-people", "agents-agents-agents"
OWN = {"Origin": "http://127.0.0.1"}


def client_of(office, **guard):
    return TestClient(build_app(office.workspace, Guard(**guard)), "http://127.0.0.1")


def publish(office):
    team = Team(office.folder.root, office.ledger.clock(), office.settings)
    team.take("calls", as_csv(yes_no_log({MARKUP: 0.95, "a": 0.6, "b": 0.6}, 120)))
    team.build()
    forecasts_of(team, **team.compute("calibration_summary", "credibility_history"), **vars(results_of(team)))


def crawl(client):
    pages, waiting = {}, {"/"}
    while waiting:
        response = client.get(address := waiting.pop())
        assert response.status_code == 200, address
        pages[address] = response.text
        waiting |= set(map(unescape, re.findall(r'<a [^>]*href="([^"]+)"', response.text))) - pages.keys()
    return pages


def test_every_page_opens_empty_and_full_and_markup_is_text(office):
    client = client_of(office)
    assert len(crawl(client)) == 7
    office.know(**{MARKUP: f"Ship it {MARKUP}"})
    claim = {"text": MARKUP, "evidence": "E1", "quote": MARKUP}
    office.server.script = lambda asked: {
        "explanation": MARKUP,
        "summary": MARKUP,
        "claims": [claim],
        "objections": [MARKUP],
    }
    office.workspace.council(f"Ship it {MARKUP}", [MARKUP, "no"])
    office.run("task", f"Ship it {MARKUP}")
    publish(office)
    pages = crawl(client)
    assert {address.partition("?")[0] for address in pages} >= {"/task", "/council", "/agent"}
    assert not any("<img" in text or "//" in text for text in pages.values())
    assert "&lt;img" in pages["/agents"] and re.search(
        r'>a</a>.*?class="soft">[^<]*\bb\b[^<]*</td></tr>', pages["/agents"], re.S
    )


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


def test_the_forms_queue_work_and_keep_what_was_typed(office):
    client = client_of(office)
    client.post("/new", data={"what": "council", "text": "Which?", "options": "A\r\nB"}, headers=OWN)
    assert office.stored("question") == [
        {"question": "Which?", "text": "Which?", "options": ["A", "B"], "convene": True}
    ]
    refused = client.post(
        "/new", data={"what": "outcome", "question": "Which?", "outcome": "Zed"}, headers=OWN
    )
    assert refused.status_code == 400 and 'value="Zed"' in refused.text
    client.post("/new", data={"what": "outcome", "question": "Which?", "outcome": "a"}, headers=OWN)
    assert office.stored("outcome")[0]["outcome"] == "A"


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


def test_the_api_and_a_real_mcp_client_record_score_pool_route_and_search(office):
    office.know(memo="We ship on Tuesdays.")
    publish(office)
    client = client_of(office)
    assert client.post("/api/credibility", json={"agent": "a"}).json()["n"] == 120
    assert (
        "convene"
        in client.post("/api/record_call", json={"question": "q", "agent": "a", "convene": True}).json()[
            "error"
        ]
    )

    async def session():
        environment = {"KOBO_HOME": str(office.folder.root.parent)}
        async with Client(
            StdioServerParameters(command=sys.executable, args=["-m", "kobo.cli", "mcp"], env=environment)
        ) as mcp:
            names = {tool.name for tool in (await mcp.list_tools()).tools}
            assert names == {
                "record_call",
                "record_outcome",
                "credibility",
                "compare",
                "pool",
                "route",
                "search",
            }
            await mcp.call_tool(
                "record_call", {"question": "q", "agent": "a", "answer": "no", "confidence": 0.9}
            )
            pooled = (await mcp.call_tool("pool", {"question": "q"})).structured_content
            assert (pooled["answer"], pooled["is_answered"]) == ("no", False) and pooled["reason"]
            asked = {"question": "q", "members": ["a", "b"]}
            routed = (await mcp.call_tool("route", asked)).structured_content
            assert routed == client.post("/api/route", json=asked).json() and routed["ask"] == ["b"]
            await mcp.call_tool("record_call", {"question": "q", "agent": "b", "status": "failed"})
            assert (await mcp.call_tool("route", asked)).structured_content["ask"] == []
            assert (await mcp.call_tool("search", {"query": "ship"})).structured_content["hits"][0][
                "doc_id"
            ] == "memo"
            refused = await mcp.call_tool(
                "record_call", {"question": "q", "agent": "a", "answer": "no", "confidence": 7}
            )
            assert refused.is_error and "confidence" in refused.content[0].text
            quantiles = {"0.1": 8, "0.5": 10, "0.9": 14}
            await mcp.call_tool("record_call", {"question": "n", "agent": "a", "quantiles": quantiles})
            client.post(
                "/api/record_call", json={"question": "n", "agent": "b", "estimate": 12, "unit": "kg"}
            )
            pooled = (await mcp.call_tool("pool", {"question": "n"})).structured_content
            assert pooled == client.post("/api/pool", json={"question": "n"}).json()
            assert [pooled[name] for name in ("low", "estimate", "high", "unit")] == [9, 11, 15, "kg"]
            await mcp.call_tool("record_outcome", {"question": "n", "outcome": 10.5})
            assert "10.5" in [each["outcome"] for each in office.stored("outcome")]

    asyncio.run(session())


def test_damaged_results_and_a_lost_ledger_are_explained(office):
    client, call = client_of(office), {"question": "q", "agent": "a", "answer": "yes"}
    assert client.post("/api/record_call", json=call).status_code == 200
    office.folder.snapshots.mkdir()
    (office.folder.snapshots / "CURRENT").write_text("")
    assert "kobo refresh" in client.get("/").text
    office.folder.ledger_file.unlink()
    assert "kobo restore BACKUP" in client.get("/").text
    assert "kobo restore BACKUP" in client.post("/api/record_call", json=call).json()["error"]


def rows_of(html):
    rows = [re.findall(r"<td.*?>(.*?)</td>", row, re.S) for row in re.findall(r"<tr>.*?</tr>", html, re.S)]
    return [
        [unescape(" ".join(re.sub(r"<.*?>", "", cell, flags=re.S).split())) for cell in row]
        for row in rows
        if row
    ]


def printed(office, *command):
    return json.loads(office.run(*command, "--format", "json").stdout)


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
    assert rows_of(client_of(office).get("/spending").text) == [
        ["council", "3", "1", "36", "$0.750"],
        ["replay", "2500", "1", "30,000", "$625.000"],
    ]
    assert {row.pop("run"): list(row.values()) for row in printed(office, "spending")} == {
        "replay": [2500, 25_000, 5000, 625],
        "council": [3, 30, 6, 0.75],
    }


def test_the_leaderboard_is_the_report_with_its_ties(office):
    publish(office)
    ties = {MARKUP: "", "a": "b", "b": "a"}
    assert rows_of(client_of(office).get("/agents").text) == [
        [
            row["agent"],
            f"{row['credibility']:.0%} {row['low']:.0%} to {row['high']:.0%}",
            str(row["n"]),
            row["verdict"],
            ties[row["agent"]],
        ]
        for row in printed(office, "report")
    ]


@pytest.mark.parametrize(("bin_count", "dots"), [(4, 2), (10, 4)])
def test_an_agents_calibration_chart_adds_up_to_the_error_that_the_command_prints(
    office, tmp_path, bin_count, dots
):
    office.configure(f"metrics.ece_bins = {bin_count}")
    log = yes_no_log({"c": 0.7}, 120, confidence=np.resize([0.55, 0.6, 0.75, 0.9, 1], 120))
    log.to_csv(tmp_path / "c.csv", index=False)
    office.run("import", "calls", tmp_path / "c.csv")
    publish(office)
    (stated,) = [
        row for row in printed(office, "calibration") if (row["scope"], row["confidence"]) == ("c", "stated")
    ]
    bins = office.workspace.session().results().once(AgentProfiles).of("c").calibration_bins
    error = sum(each["n"] * abs(each["said"] - each["right"]) for each in bins) / stated["n"]
    assert (sum(each["n"] for each in bins), error) == (stated["n"], pytest.approx(stated["ece"]))
    chart = (
        client_of(office)
        .get("/agent?id=c")
        .text.partition("Share right by stated confidence")[2]
        .partition("</svg>")[0]
    )
    assert chart.count("<circle") == len(bins) == dots
