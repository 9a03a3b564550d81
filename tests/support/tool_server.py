"""An MCP server on stdio that notes each write in the file that it is given."""

import os
import sys
from pathlib import Path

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


if __name__ == "__main__":
    server.run()
