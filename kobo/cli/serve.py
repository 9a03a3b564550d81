"""`kobo serve`: the app and the JSON API, without the sensors."""

import click

from kobo.cli.options import workspace_name, workspace_option


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs KOBO_TOKEN."
)
@workspace_option
def serve(port: int, host: str) -> None:
    """Serve the app and the JSON API alone. `kobo up` also runs the sensors."""
    from kobo.base.folder import find_folder
    from kobo.web.server import run_server

    run_server(find_folder(workspace_name()), host, port, lambda: click.echo(f"Review: http://{host}:{port}"))


COMMANDS = [serve]
