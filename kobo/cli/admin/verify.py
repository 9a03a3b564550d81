"""`kobo verify`: checking the ledger's audit chain."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from kobo.base.plurals_and_lists import counted
from kobo.cli.options import format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame, say

if TYPE_CHECKING:
    from kobo.base.folder import Folder

_PROBLEMS_SHOWN = 50


@click.command()
@format_option
@workspace_option
def verify(output_format: str) -> None:
    """Check that no record has been changed or lost.

    Every record is checked against the ledger's audit chain of hashes. The exit status is 1 if the ledger is
    damaged.

    \b
    Example:
      kobo verify

    See docs/reference/workspaces.md.
    """
    import pandas as pd

    from kobo.base.folder import existing_folder
    from kobo.ledger.verify import verify_workspace

    folder = existing_folder(workspace_name())
    found = verify_workspace(folder)
    if output_format != "table":
        print_frame(pd.DataFrame([{"is_intact": found.is_intact, **asdict(found)}]), output_format)
    elif found.is_intact:
        click.echo(
            f"The ledger is intact: {counted(found.rows, 'row')} in {found.entries:,} "
            f"entr{'y' if found.entries == 1 else 'ies'}."
        )
        click.echo(f"Its last hash is {found.head_hash}.")
    else:
        click.echo("\n".join(["The ledger is damaged.", *found.problems[:_PROBLEMS_SHOWN]]))
        if len(found.problems) > _PROBLEMS_SHOWN:
            say(f"--format json lists all {len(found.problems):,} problems.")
        _say_how_to_recover(folder)
    sys.exit(0 if found.is_intact else 1)


def _say_how_to_recover(folder: "Folder") -> None:
    from kobo.admin.ledger_recovery import is_lost

    # The problem that reports a lost ledger gives its own advice.
    if not is_lost(folder):
        say(f"`kobo restore BACKUP -w {folder.name}` brings a backup back, and sets this ledger aside.")


COMMANDS = [verify]
