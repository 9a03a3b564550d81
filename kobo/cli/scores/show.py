"""`kobo show`: printing a result table."""

import sys

import click

from kobo.base.errors import unknown_name
from kobo.cli.options import existing_workspace, format_option, parse_pairs, workspace_option
from kobo.cli.output import print_frame, say

_ROWS_ON_A_SCREEN = 50


@click.command()
@click.argument("table", required=False)
@click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    callback=parse_pairs,
    help="Print only the rows that have this value in this column.",
)
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    help=f"How many rows to print, or 0 for all. The default is {_ROWS_ON_A_SCREEN} for a table on a "
    "terminal, and otherwise all.",
)
@format_option
@workspace_option
def show(table: str | None, where: dict[str, str], limit: int | None, output_format: str) -> None:
    """Print a table of results, or list the tables.

    The tables are those of the last `kobo refresh`. With no TABLE, their names are listed.

    \b
    Examples:
      kobo show
      kobo show graded_calls --where agent=critic --format csv

    See docs/reference.md.
    """
    import pandas as pd

    workspace = existing_workspace()
    if table is None:
        print_frame(pd.DataFrame({"table": workspace.tables()}), output_format)
        return
    frame = workspace.table(table)
    for column, value in where.items():
        if column not in frame:
            raise unknown_name("column", column, frame.columns)
        frame = frame[frame[column].astype(str).str.casefold() == value.casefold()]
    if limit is None and output_format == "table" and sys.stdout.isatty():
        limit = _ROWS_ON_A_SCREEN
    print_frame(frame.head(limit) if limit else frame, output_format)
    if frame.empty:
        say("No rows match." if where else f"{table} has no rows yet. `kobo report` says what is missing.")
    elif limit and len(frame) > limit:
        say(f"The first {limit:,} of {len(frame):,} rows. --limit 0 prints all.")


COMMANDS = [show]
