"""The MCP client: it starts a tool server over stdio, and lists its tools or calls one."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from kobo.agents.tasks.secret_masking import mask_secrets
from kobo.agents.tasks.tool_results import result_text
from kobo.base.errors import KoboError
from kobo.base.plurals_and_lists import listed
from kobo.settings import ToolServer

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import Tool

_RESULT_CHARACTERS = 4000
_CUT = "\n[The rest is cut.]"
_MAX_PAGES = 1000
Result = TypeVar("Result")


class ToolFailed(KoboError):
    def __init__(self, message: str, may_have_run: bool) -> None:
        super().__init__(message)
        self.may_have_run = may_have_run


def list_tools(server: ToolServer) -> list["Tool"]:
    """Return the tools on every page of the server's list, or raise ToolFailed with the cause."""

    async def every_page(client: "Client") -> list["Tool"]:
        tools: dict[str, Tool] = {}
        cursors: list[str | None] = [None]
        while len(cursors) <= _MAX_PAGES:
            page = await client.list_tools(cursor=cursors[-1])
            tools |= {each.name: each for each in page.tools}
            # A cursor that comes round again leads only to pages that have been read.
            if not page.next_cursor or page.next_cursor in cursors:
                return list(tools.values())
            cursors.append(page.next_cursor)
        raise ToolFailed(f"The server's list of tools had not ended after {_MAX_PAGES:,} pages.", False)

    try:
        return _with_client(server, every_page)
    except Exception as error:
        raise ToolFailed(_cause(server, error), may_have_run=False) from None


def call_tool(
    server: ToolServer, tool: str, arguments: dict[str, Any], before: Callable[[], None] = lambda: None
) -> str:
    """Return a tool's result as text, with secrets masked. `before` runs once the server has started."""
    has_begun = False

    def call(client: "Client") -> Awaitable[Any]:
        nonlocal has_begun
        before()
        has_begun = True
        return client.call_tool(tool, arguments)

    try:
        result = _with_client(server, call)
    except Exception as error:
        # No error code proves that nothing ran: a server may send "invalid params" about its own output.
        raise ToolFailed(_cause(server, error), may_have_run=has_begun) from None
    text = _fit_to_show(server, result_text(result))
    if result.is_error:
        raise ToolFailed(f"The tool reported an error: {text}", may_have_run=True)
    return text


def _with_client(server: ToolServer, work: Callable[["Client"], Awaitable[Result]]) -> Result:
    from mcp import Client, StdioServerParameters, stdio_client

    async def session() -> Result:
        parameters = StdioServerParameters(
            command=server.command[0], args=list(server.command[1:]), env=_passed_variables(server)
        )
        # A server may print its secrets, and a notebook's stderr is no file that it could be given.
        with Path(os.devnull).open("w") as nowhere:
            transport = stdio_client(parameters, errlog=nowhere)
            # The SDK's check of a result knows only the first page of tools, and a model reads any shape.
            async with Client(
                transport, read_timeout_seconds=server.timeout_seconds, validate_tool_results=False
            ) as client:
                return await work(client)

    logging.getLogger("mcp.client.stdio").addFilter(_drop_traceback)
    return asyncio.run(session())


def _drop_traceback(record: logging.LogRecord) -> bool:
    """The SDK's traceback quotes any stray line that a server prints, which may hold a secret."""
    record.exc_info = None
    return True


def _passed_variables(server: ToolServer) -> dict[str, str]:
    return {name: os.environ[name] for name in server.env if name in os.environ}


def _fit_to_show(server: ToolServer, text: str) -> str:
    # Masking comes first, since a cut could leave half a secret.
    text = mask_secrets(text, _passed_variables(server))
    return text if len(text) <= _RESULT_CHARACTERS else text[: _RESULT_CHARACTERS - len(_CUT)] + _CUT


def _cause(server: ToolServer, error: Exception) -> str:
    from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError

    # The SDK wraps what went wrong in an exception group for each of its task groups.
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    match error:
        case KoboError():
            cause = str(error)
        case RequestTimeoutError():
            cause = f"The server did not answer within {server.timeout_seconds:g} s, its timeout_seconds."
        case ConnectionClosedError():
            cause = "The server ended before it answered. Run its command in a terminal to see why."
            if unset := [name for name in server.env if name not in os.environ]:
                cause += f" Not set in the environment: {listed(unset)}."
        case MCPError():
            details = "" if error.data in (None, "") else f" ({error.data})"
            cause = f"The server answered with error {error.code}: {error.message}{details}"
        case ValidationError():
            cause = "The server's answer does not follow the MCP protocol."
        case OSError():
            cause = f"The server's command {server.command[0]!r} could not be run: {error.strerror}."
        case _:
            cause = f"The exchange with the server failed ({type(error).__name__}): {error}"
    return _fit_to_show(server, cause)
