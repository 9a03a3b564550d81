"""`kobo backup`: saving a workspace in a zip file."""

import sys
from pathlib import Path

import click

from kobo.base.errors import KoboError
from kobo.base.plurals_and_lists import counted
from kobo.cli.options import workspace_name, workspace_option
from kobo.cli.output import say


@click.command()
@click.argument("target", required=False, type=click.Path(path_type=Path))
@workspace_option
def backup(target: Path | None) -> None:
    """Save the workspace in a zip file.

    This is safe while the workspace is in use. TARGET is the file to write, or a folder for a file with a
    dated name. The default is the current folder. The file's path is printed.

    \b
    Example:
      kobo backup team.zip

    See docs/reference/workspaces.md.
    """
    from kobo.admin.backups import back_up, backup_path
    from kobo.base.folder import existing_folder
    from kobo.settings.workspace import written_settings

    folder = existing_folder(workspace_name())
    target = backup_path(folder, target)
    verified = back_up(folder, target)
    click.echo(target)
    try:
        written_settings(folder)
    except KoboError as mistake:
        say(f"The settings were saved with a mistake in them. {mistake}")
    if not verified.is_intact:
        say(f"The ledger is damaged, so this backup will not restore. {verified.problems[0]}")
        sys.exit(1)
    say(f"Saved {counted(verified.rows, 'row')}. `kobo restore {target} -w NAME` brings the workspace back.")


COMMANDS = [backup]
