"""`kobo mcp`: the MCP server."""

import click

from kobo.cli.options import workspace_name, workspace_option


@click.command()
@workspace_option
def mcp() -> None:
    """Serve MCP on stdio, for agents that live elsewhere."""
    from kobo.mcp.server import build_server
    from kobo.workspace import Workspace

    build_server(Workspace.open(workspace_name())).run()


COMMANDS = [mcp]
