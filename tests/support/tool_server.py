"""An MCP server on stdio that notes each write in the file that it is given."""

import os
import sys
from pathlib import Path

from mcp import types
from mcp.server import MCPServer

server = MCPServer("notes")


@server.tool()
def look(topic: str) -> str:
    return f"All about {topic}, with {os.environ.get('NOTES_KEY')} and {os.environ.get('ANTHROPIC_API_KEY')}."


@server.tool()
def post(text: str) -> str:
    with Path(sys.argv[1]).open("a") as file:
        file.write(f"{text}\n")
    if text == "crash":
        os._exit(1)
    return "Posted."


@server.tool()
def gather() -> types.CallToolResult:
    """Answers with every kind of part but plain text."""
    key = os.environ.get("NOTES_KEY")
    page = types.TextResourceContents(uri="notes://1", text=f"Release 1 shipped in 2021 with {key}.")
    table = types.BlobResourceContents(uri="notes://2", mime_type="text/csv", blob="YSxi")
    scan = types.BlobResourceContents(uri="notes://3", mime_type="application/pdf", blob="JVBERg==")
    return types.CallToolResult(
        content=[
            *(types.EmbeddedResource(resource=each) for each in (page, table, scan)),
            types.ResourceLink(name="plan", uri="notes://4", description="The plan."),
            types.ImageContent(data="iVBORw==", mime_type="image/png"),
        ],
        structured_content={"open": 1, "key": key},
    )


@server.tool()
def pad(width: int) -> str:
    return "." * width + os.environ["NOTES_KEY"] + "." * width


if __name__ == "__main__":
    server.run()
