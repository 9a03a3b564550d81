"""The remote operations as MCP tools."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from kobo.api_operations import Operations
from kobo.base.errors import KoboError
from kobo.workspace import Workspace


def build_server(workspace: Workspace) -> MCPServer:
    server = MCPServer("kobo")
    for operation in Operations(workspace).all:
        server.add_tool(_with_clear_errors(operation))
    return server


def _with_clear_errors(operation: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(operation)
    def run(**arguments: Any) -> Any:
        try:
            return operation(**arguments)
        except KoboError as error:
            raise ToolError(str(error)) from None

    return run
