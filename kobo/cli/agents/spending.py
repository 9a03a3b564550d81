"""`kobo spending`: what model calls have cost."""

import click

from kobo.cli.options import existing_session, format_option, workspace_option
from kobo.cli.output import print_frame, say


@click.command()
@click.option("--run", metavar="RUN", help="Print this run's transcript: each prompt and reply.")
@format_option
@workspace_option
def spending(run: str | None, output_format: str) -> None:
    """Show what KOBO has spent on language models.

    This lists each run's cost, and then this month's total beside its budget.

    \b
    Example:
      kobo spending

    See docs/reference/models.md.
    """
    from kobo.llm.budget import month_spending_usd
    from kobo.llm.spending import spending_by_run, transcript

    session = existing_session()
    with session.ledger.read() as reader:
        table = transcript(reader, run) if run else spending_by_run(reader).drop(columns="failed")
    print_frame(table, output_format)
    spent, cap = month_spending_usd(session.ledger), session.settings.models.month_budget_usd
    say(f"This month: ${spent:.2f} of ${cap:.2f}.")


COMMANDS = [spending]
