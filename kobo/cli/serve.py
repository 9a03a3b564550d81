"""`kobo serve`: the app and the JSON API, without the sensors."""

import click

from kobo.cli.options import workspace_name, workspace_option


@click.command()
@click.option(
    "--port", type=click.IntRange(1, 65535), default=8000, show_default=True, help="The port to listen on."
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs KOBO_TOKEN to be set.",
)
@workspace_option
def serve(port: int, host: str) -> None:
    """Serve only the app and its JSON API.

    Nothing runs on a schedule. `kobo up` serves the app too, and also keeps the results fresh.

    \b
    Example:
      kobo serve --port 8080

    See docs/reference/app.md.
    """
    from kobo.base.folder import find_folder
    from kobo.web.server import run_server

    run_server(find_folder(workspace_name()), host, port, lambda: click.echo(f"Review: http://{host}:{port}"))


COMMANDS = [serve]
