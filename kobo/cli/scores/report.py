"""`kobo report`: whom to keep, whom to drop, and what cannot be told yet."""

import click

from kobo.base.errors import KoboError
from kobo.cli.options import (
    aimed_at_workspace,
    existing_workspace,
    format_option,
    workspace_name,
    workspace_option,
)
from kobo.cli.output import print_frame, printable, say


@click.command()
@click.option("--all", "shows_all", is_flag=True, help="List every agent of a large team in the tables.")
@click.option("--regrade", is_flag=True, help="First settle imported grades from prices, and refresh.")
@click.option(
    "--horizon-days",
    type=click.IntRange(min=0),
    metavar="N",
    help="With --regrade: the trading days held, for questions with no horizon. 0 is open to close.",
)
@format_option
@workspace_option
def report(shows_all: bool, regrade: bool, horizon_days: int | None, output_format: str) -> None:
    """Whom to keep, whom to drop, and what cannot be told yet."""
    from kobo.base.folder import existing_folder
    from kobo.cli.scores.report_notes import amounts_left_out, notes
    from kobo.cli.scores.report_text import report_text
    from kobo.warehouse.snapshot import open_snapshot

    if horizon_days is not None and not regrade:
        raise KoboError("--horizon-days applies only with --regrade.")
    if regrade:
        _regrade(horizon_days)
    workspace = existing_workspace()
    agents = workspace.table("agent_report")
    remarks = notes(agents, *map(workspace.table, ("questions", "market_regimes", "credit_by_agent")))
    if snapshot := open_snapshot(existing_folder(workspace_name())):
        remarks += amounts_left_out(snapshot)
    remarks = list(map(aimed_at_workspace, remarks))
    if output_format == "table":
        click.echo(printable(report_text(agents, workspace.table("accuracy_by_context"), remarks, shows_all)))
    else:
        print_frame(agents, output_format)
        for remark in remarks:
            say(remark)


def _regrade(horizon_days: int | None) -> None:
    from kobo.base.folder import existing_folder
    from kobo.cli.pipeline import run_refresh
    from kobo.importers.regrading import regrade
    from kobo.ledger.store import open_ledger

    folder = existing_folder(workspace_name())
    say(regrade(open_ledger(folder), horizon_days).summary)
    run_refresh(folder, "daily")


COMMANDS: list[click.Command] = [report]
