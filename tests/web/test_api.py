"""The JSON API, its OpenAPI document, and the same operations by MCP."""

import asyncio
import inspect
import sys

import pytest
from app_client import (
    client_of,
    take,
    text_of,
)
from fastapi.openapi.models import OpenAPI
from mcp import Client, StdioServerParameters
from pipeline import Team
from simulated import as_csv, yes_no_log

from kobo import Workspace

pytestmark = pytest.mark.slow


def test_the_document_has_every_python_method_that_calls_no_model(office):
    document = client_of(office).get("/openapi.json").json()
    OpenAPI.model_validate(document)
    methods = {name for name, each in vars(Workspace).items() if inspect.isfunction(each) and name[0] != "_"}
    assert {path.removeprefix("/api/") for path in document["paths"]} == methods - {
        "ask",
        "council",
        "session",
    }
    body = document["paths"]["/api/record_grade"]["post"]["requestBody"]["content"]["application/json"]
    assert body["schema"]["required"] == ["question", "agent", "correct"]


def test_records_go_in_and_tables_come_out(office):
    client = client_of(office)

    def call(operation, /, **arguments):
        return client.post(f"/api/{operation}", json=arguments).json()

    call(
        "record_question", question="q", text="Where?", options=["Paris", "Lyon"], context={"domain": "maps"}
    )
    assert "not among the options" in call("record_call", question="q", agent="a", answer="Rome")["error"]
    assert (
        call("record_call", question="q", agent="a", answer="paris", made_at="2025-01-01")["made_at"][:4]
        == "2025"
    )
    call("record_call", question="r", agent="b", response="An essay", made_at="2025-01-01")
    assert [
        call("record_grade", question="r", agent="b", correct=0.5, resolved_at="2025-01-02"),
        call("record_decision", question="q", action="Paris", decided_at="2025-01-02", size=5),
        call("record_review", question="q", agent="a", verdict="approved", reviewer="Zoë"),
        call("record_outcome", question="q", outcome="Paris", resolved_at="2025-01-03"),
    ] == [{"recorded": True}] * 4
    assert (
        call("remember", text="We ship on Tuesdays.")["id"]
        and "Tuesdays" in call("evidence", query="ship")["text"]
    )
    assert (
        call("agents") == {"agents": ["a", "b"]}
        and call("credibility", agent="b", method="simple")["score"] == 0.5
    )
    assert (
        call("calibrate", agent="a", confidence=0.9)["calibrated"]
        == office.workspace.calibrate("a", 0.9).calibrated
    )
    Team(office.folder.root, office.ledger.clock(), office.settings).build()
    table = call("table", name="graded_calls", where={"agent": "a"})
    assert "graded_calls" in call("tables")["tables"] and table["total"] == 1
    assert [(row["grade"], row["loss"], row["made_at"][:10]) for row in table["rows"]] == [
        (1, None, "2025-01-01")
    ]
    assert call("table", name="graded_calls", offset=2) == {"total": 2, "rows": []}
    assert "A program, by the API" in text_of(client.get("/audit"))


def test_an_outcome_for_an_unknown_id_or_with_a_slip_gets_a_warning(office):
    client = client_of(office)
    office.workspace.record_call("capital", "a", answer="Paris")

    def warning(question, outcome):
        return (
            client.post("/api/record_outcome", json={"question": question, "outcome": outcome})
            .json()
            .get("warning")
        )

    assert "Did you mean 'capital'?" in warning("capitol", "Paris")
    assert "Did you mean 'Paris'?" in warning("capital", "Pariss")
    assert warning("capital", "Rome") is warning("capital", "paris") is None


def test_the_api_and_a_real_mcp_client_record_score_pool_route_and_search(office):
    office.know(memo="We ship on Tuesdays.")
    take(office, as_csv(yes_no_log({"c": 0.95, "a": 0.6, "b": 0.6}, 120)))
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
            assert names >= {"record_question", "table"} and names.isdisjoint(
                {"record_review", "record_decision"}
            )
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
