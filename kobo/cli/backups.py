"""`kobo backup` and `kobo restore`."""

import sys
from pathlib import Path

import click

from kobo.cli.options import workspace_name, workspace_option
from kobo.cli.output import say


@click.command()
@click.argument("target", required=False, type=click.Path(path_type=Path))
@workspace_option
def backup(target: Path | None) -> None:
    """Save the workspace, even while it is in use, to TARGET: a zip file or a folder.

    Prints the file's path.
    """
    from kobo.backups import back_up
    from kobo.clock import system_clock
    from kobo.home import existing_folder

    folder = existing_folder(workspace_name())
    if target is None or target.is_dir():
        target = (target or Path()) / f"kobo-{folder.name}-{system_clock():%Y%m%d-%H%M%S}.zip"
    verified = back_up(folder, target)
    click.echo(target)
    say(f"Saved {verified.rows:,} rows. `kobo restore {target} -w NAME` brings them back.")
    if not verified.is_intact:
        say(f"The ledger is damaged, so this backup will not restore. {verified.problems[0]}")
        sys.exit(1)


@click.command()
@click.argument("source", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@workspace_option
def restore(source: Path) -> None:
    """Verify a backup, and make it a workspace. It never overwrites a ledger."""
    from kobo import backups
    from kobo.home import find_folder

    folder = find_folder(workspace_name(), is_for_writing=True)
    say(f"Restored {backups.restore(source, folder).rows:,} rows. Next: `kobo refresh -w {folder.name}`.")


COMMANDS = [backup, restore]
