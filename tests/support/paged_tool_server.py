"""An MCP server on stdio that lists one tool to a page, and answers with protocol errors.

Its argument is the cursor that follows the last page, if there is one.
"""

import os
import sys

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

NAMES = ["first", "second", "third"]


async def list_tools(_, params):
    cursor = (params and params.cursor) or "first"
    if cursor not in NAMES:
        raise MCPError(types.INVALID_PARAMS, "Invalid cursor")
    following = [*NAMES, *sys.argv[1:], None][NAMES.index(cursor) + 1]
    tool = types.Tool(name=cursor, input_schema={"type": "object"})
    return types.ListToolsResult(tools=[tool], next_cursor=following)


async def call_tool(_, params):
    if params.name not in NAMES:
        raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name}", os.environ.get("NOTES_KEY"))
    return types.CallToolResult(content=[types.TextContent(text=f"This is the {params.name}.")])


async def main():
    server = Server("paged", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    print(f"Starting with {os.environ.get('NOTES_KEY')}", flush=True)
    anyio.run(main)
