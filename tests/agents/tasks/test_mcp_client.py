import asyncio
import sys
from pathlib import Path

import pytest
from mcp import Client, types
from mcp.server import MCPServer

from kobo.agents.tasks.mcp_client import ToolFailed, call_tool, list_tools
from kobo.agents.tasks.secret_masking import mask_secrets
from kobo.agents.tasks.tool_results import result_text
from kobo.settings import ToolServer

SUPPORT = Path(__file__).parents[2] / "support"
KEY = 'p@ss "wörd"/42'
# It declines the SDK's first probe, which has a long timeout of its own, and then says nothing.
HANGS = """
import json, sys
error = {"code": -32601, "message": "Method not found"}
print(json.dumps({"jsonrpc": "2.0", "id": json.loads(input())["id"], "error": error}), flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("NOTES_KEY", KEY)
    monkeypatch.setenv("NOTES_DEBUG", "1")


def server(script, *arguments):
    command = (sys.executable, str(SUPPORT / f"{script}.py"), *arguments)
    return ToolServer(command=command, env=("NOTES_KEY", "NOTES_DEBUG"))


@pytest.mark.parametrize("after_the_last_page", [[], ["second"]])
def test_every_page_of_tools_is_read_once(after_the_last_page):
    tools = list_tools(server("paged_tool_server", *after_the_last_page))
    assert [each.name for each in tools] == ["first", "second", "third"]


def test_a_tool_on_a_later_page_runs_and_a_stray_line_leaks_no_secret(caplog):
    assert call_tool(server("paged_tool_server"), "third", {}) == "This is the third."
    assert "wörd" not in caplog.text and "not listed" not in caplog.text


def test_every_kind_of_part_reaches_the_agent_with_only_the_secret_masked():
    assert call_tool(server("tool_server"), "gather", {}).splitlines() == [
        "[notes://1]",
        "Release 1 shipped in 2021 with [secret].",
        "[notes://2]",
        "a,b",
        "[notes://3 (application/pdf), which is not text.]",
        "[Link to plan: notes://4] The plan.",
        "[An image part (image/png), which is not text.]",
        '{"open": 1, "key": "[secret]"}',
    ]


def test_a_long_result_says_that_it_is_cut_and_leaves_no_half_of_a_secret():
    text = call_tool(server("tool_server"), "pad", {"width": 3976})
    assert len(text) == 4000 and text.endswith("[The rest is cut.]") and KEY[:4] not in text


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        (str, "42", "42"),
        (int, 42, "42"),
        (list[str], ["a", "b"], "a\nb"),
        (list[str], [], "[]"),
        (dict[str, int], {"open": 1}, '{"open":1}'),
        (types.CallToolResult, types.CallToolResult(content=[]), "[The tool returned nothing.]"),
        (
            types.CallToolResult,
            types.CallToolResult(content=[types.TextContent(text="Found 10.")], structured_content={"n": 1}),
            'Found 10.\n{"n": 1}',
        ),
    ],
)
def test_structured_content_is_shown_unless_the_text_repeats_it(kind, value, text):
    served = MCPServer("values")

    @served.tool()
    def give() -> kind:
        return value

    async def call():
        async with Client(served) as client:
            return await client.call_tool("give", {})

    assert result_text(asyncio.run(call())) == text


def test_a_protocol_error_is_given_in_the_servers_words_without_secrets():
    with pytest.raises(ToolFailed) as failure:
        call_tool(server("paged_tool_server"), "fourth", {})
    assert str(failure.value) == "The server answered with error -32602: Unknown tool: fourth ([secret])"
    assert failure.value.may_have_run


@pytest.mark.parametrize(
    ("command", "timeout_seconds", "cause"),
    [
        (["no-such-server"], 60, "'no-such-server' could not be run: No such file"),
        ([sys.executable, "-c", "exit(1)"], 60, "ended before it answered.*Not set.*: NOTES_UNSET"),
        ([sys.executable, "-c", HANGS], 0.05, "did not answer within 0.05 s"),
    ],
)
def test_a_server_that_does_not_start_says_why(command, timeout_seconds, cause):
    broken = ToolServer(command=command, env=("NOTES_KEY", "NOTES_UNSET"), timeout_seconds=timeout_seconds)
    for use in (lambda: list_tools(broken), lambda: call_tool(broken, "look", {})):
        with pytest.raises(ToolFailed, match=cause) as failure:
            use()
        assert not failure.value.may_have_run


@pytest.mark.parametrize(
    "variables",
    [{"DEBUG": "1"}, {"USE_AUTH": "true"}, {"LEVEL": "info"}, {"MAX_TOKENS": "2021"}, {"API_KEY": " "}],
)
def test_a_short_setting_is_not_a_secret(variables):
    text = "1 of 2021 is true, for info."
    assert mask_secrets(text, variables) == text


@pytest.mark.parametrize(
    ("variables", "text", "masked"),
    [
        ({"ANYTHING": "ghp_16C7e42F"}, "Bearer%20ghp_16C7e42F.", "Bearer%20[secret]."),
        ({"DB_PASSWORD": "pony"}, "user:pony@db", "user:[secret]@db"),
        ({"CARD_PIN": "123"}, "123 of 41234", "[secret] of 41234"),
        ({"A_KEY": "abcd", "B_KEY": "abcd-efgh"}, "abcd-efgh", "[secret]"),
        ({"API_KEY": "a/b+c=d\n"}, "?key=a%2Fb%2Bc%3Dd", "?key=[secret]"),
        ({"DATABASE": "postgresql://me:p%40ny@db/notes"}, "Bad password p@ny", "Bad password [secret]"),
    ],
)
def test_a_secret_is_masked_however_short_or_escaped(variables, text, masked):
    assert mask_secrets(text, variables) == masked
