"""`kobo restore`: bringing a backup back, or going on without one."""

from pathlib import Path

import click

from kobo.base.plurals_and_lists import counted
from kobo.cli.mlflow_mirror import update_mlflow
from kobo.cli.options import workspace_name, workspace_option, writable_folder
from kobo.cli.output import say


@click.command()
@click.argument("source", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--accept-loss", is_flag=True, help="If there is no backup, go on with what is left of a lost ledger."
)
@workspace_option
def restore(source: Path | None, accept_loss: bool) -> None:
    """Bring a workspace back from a backup.

    SOURCE is a file from `kobo backup`. It is verified, and then restored as a new workspace or into a
    workspace whose ledger is lost or damaged. A sound ledger is never replaced. Whatever is replaced moves
    to the workspace's set-aside/ folder.

    \b
    Example:
      kobo restore team.zip -w restored

    See docs/reference/workspaces.md.
    """
    from kobo.admin import backups, ledger_recovery
    from kobo.base.folder import existing_folder
    from kobo.session import Session

    if bool(source) == accept_loss:
        raise click.UsageError("Name a backup, or give --accept-loss to go on without one.")
    if source:
        folder = writable_folder()
        done = f"Restored {counted(backups.restore(source, folder, say).rows, 'row')}."
    else:
        folder = existing_folder(workspace_name())
        done = f"Going on with a ledger of {counted(ledger_recovery.accept_loss(folder, say).rows, 'row')}."
    # A backup holds nothing of MLflow, so only one that was here before can disagree with the ledger.
    if folder.mlflow_home.exists():
        update_mlflow(Session(folder))
    say(f"{done} Next: `kobo refresh -w {folder.name}`.")


COMMANDS = [restore]
