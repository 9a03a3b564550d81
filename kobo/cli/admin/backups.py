"""`kobo backup` and `kobo restore`."""

import sys
from pathlib import Path

import click

from kobo.base.errors import KoboError
from kobo.base.phrases import counted
from kobo.cli.options import workspace_name, workspace_option
from kobo.cli.output import say


@click.command()
@click.argument("target", required=False, type=click.Path(path_type=Path))
@workspace_option
def backup(target: Path | None) -> None:
    """Save the workspace, even while it is in use, to TARGET: a zip file or a folder.

    Prints the file's path.
    """
    from kobo.admin.backups import back_up
    from kobo.base.clock import system_clock
    from kobo.base.folder import existing_folder
    from kobo.settings.workspace import written_settings

    folder = existing_folder(workspace_name())
    if target is None or target.is_dir():
        target = (target or Path()) / f"kobo-{folder.name}-{system_clock():%Y%m%d-%H%M%S}.zip"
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


@click.command()
@click.argument("source", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--accept-loss", is_flag=True, help="With no backup: go on with what is left of a ledger that was lost."
)
@workspace_option
def restore(source: Path | None, accept_loss: bool) -> None:
    """Verify a backup, and make it a workspace, or bring it back into one whose ledger is lost or damaged.

    It never replaces a sound ledger, and what it replaces goes to the workspace's folder set-aside.
    """
    from kobo.admin import backups, ledger_recovery
    from kobo.base.folder import existing_folder, find_folder

    if bool(source) == accept_loss:
        raise click.UsageError("Name a backup, or give --accept-loss to go on without one.")
    if source:
        folder = find_folder(workspace_name(), is_for_writing=True)
        done = f"Restored {counted(backups.restore(source, folder, say).rows, 'row')}."
    else:
        folder = existing_folder(workspace_name())
        done = f"Going on with a ledger of {counted(ledger_recovery.accept_loss(folder, say).rows, 'row')}."
    say(f"{done} Next: `kobo refresh -w {folder.name}`.")


COMMANDS = [backup, restore]
