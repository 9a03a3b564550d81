"""`kobo log`: the ledger's latest entries."""

import click

from kobo.cli.options import existing_session, format_option, workspace_option
from kobo.cli.output import print_frame


@click.command()
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    default=20,
    show_default=True,
    help="How many entries to print. 0 prints all.",
)
@format_option
@workspace_option
def log(limit: int, output_format: str) -> None:
    """List the latest imports and other changes.

    Each line is an entry of the ledger, where the workspace keeps every record. `kobo undo` takes an entry's
    number.

    \b
    Example:
      kobo log --limit 5

    See docs/reference/erasing.md.
    """
    from kobo.admin.audit_log import log_table

    with existing_session().ledger.read() as reader:
        entries = log_table(reader, limit)
    print_frame(entries, output_format)


COMMANDS = [log]
