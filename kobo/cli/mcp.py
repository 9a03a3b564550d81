"""`kobo mcp`: the MCP server."""

import click

from kobo.cli.options import workspace_name, workspace_option


@click.command()
@workspace_option
def mcp() -> None:
    """Let other agents use KOBO as a set of MCP tools.

    This is a Model Context Protocol server on stdin and stdout. Give the command to your MCP client, which
    starts it.

    \b
    Example:
      kobo mcp -w support

    See docs/reference/app.md.
    """
    from kobo.mcp.server import build_server
    from kobo.workspace import Workspace

    build_server(Workspace.open(workspace_name())).run()


COMMANDS = [mcp]
