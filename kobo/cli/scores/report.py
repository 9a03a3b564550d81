"""`kobo report`: whom to keep, whom to drop, and what cannot be told yet."""

import click

from kobo.base.errors import KoboError
from kobo.cli.options import (
    aimed_at_workspace,
    existing_session,
    format_option,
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
    from kobo.cli.scores.report_text import report_text
    from kobo.results.verdicts.report_notes import report_notes
    from kobo.workspace import with_zone

    if horizon_days is not None and not regrade:
        raise KoboError("--horizon-days applies only with --regrade.")
    if regrade:
        _regrade_and_refresh(horizon_days)
    snapshot = existing_session().results().snapshot
    agents = with_zone(snapshot.table("agent_report"))
    notes = list(map(aimed_at_workspace, report_notes(snapshot)))
    if output_format == "table":
        click.echo(printable(report_text(agents, snapshot.table("accuracy_by_context"), notes, shows_all)))
    else:
        print_frame(agents, output_format)
        for note in notes:
            say(note)


def _regrade_and_refresh(horizon_days: int | None) -> None:
    from kobo.cli.pipeline import run_refresh
    from kobo.importers.regrading import regrade

    session = existing_session()
    say(regrade(session.ledger, horizon_days).summary)
    run_refresh(session.folder, "daily")


COMMANDS: list[click.Command] = [report]
