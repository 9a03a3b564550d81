"""`kobo settings`: every setting in force, beside its default."""

import click

from kobo.base.errors import KoboError
from kobo.cli.options import any_session, format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame, say


@click.command()
@format_option
@workspace_option
def settings(output_format: str) -> None:
    """List every setting with its value and its default.

    To change a setting, edit the workspace's kobo.toml. This command prints that file's path.

    \b
    Example:
      kobo settings

    See docs/reference/settings.md.
    """
    import pandas as pd

    from kobo.settings import Settings

    session = any_session()
    folder = session.folder
    if workspace_name() and not folder.exists():
        raise KoboError(f"There is no workspace {folder.name!r}.")
    values, defaults = session.settings.flattened(), Settings().flattened()
    rows = [(name, value, defaults[name]) for name, value in values.items()]
    frame = pd.DataFrame(rows, columns=["setting", "value", "default"], dtype=object)
    print_frame(frame.map(str) if output_format == "table" else frame, output_format)
    say(f"Change them in {folder.settings_file}. Scores follow at the next refresh.")


COMMANDS = [settings]
