"""`kobo report`: whom to keep, whom to drop, and what cannot be told yet."""

from pathlib import Path

import click

from kobo.base.errors import KoboError
from kobo.cli.options import (
    existing_session,
    format_option,
    parse_context,
    workspace_option,
)
from kobo.cli.output import print_frame, printable, say
from kobo.cli.pipeline import newest_results, no_refresh_option, run_refresh


@click.command()
@click.option(
    "--context",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_context,
    help="Use only the calls with this context or tag, such as domain=law.",
)
@click.option(
    "--baseline",
    metavar="AGENT",
    help="Make this agent the baseline that its teammates must beat. The default baseline is the best "
    "constant answer, such as always saying up.",
)
@click.option("--all", "shows_all", is_flag=True, help="List every agent, variant and column in the tables.")
@click.option(
    "--html",
    "html_file",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write the report and its charts to one file, which opens offline.",
)
@click.option(
    "--regrade",
    is_flag=True,
    help="First grade market questions from stored prices, in place of their imported grades, and refresh.",
)
@click.option(
    "--horizon-days",
    type=click.IntRange(min=0),
    metavar="N",
    help="With --regrade: how many trading days ahead a call looks, if its question does not say. 0 "
    "means from the opening price to the closing price of one day.",
)
@no_refresh_option
@format_option
@workspace_option
def report(
    context: dict[str, str],
    baseline: str | None,
    shows_all: bool,
    html_file: Path | None,
    regrade: bool,
    horizon_days: int | None,
    no_refresh: bool,
    output_format: str,
) -> None:
    """Say which agents to keep, which to drop, and why.

    Each agent gets the verdict keep, drop or cannot tell yet, beside its accuracy and cost. Run this after
    `kobo import calls`.

    \b
    Examples:
      kobo report
      kobo report --context domain=law --html report.html
      kobo report --baseline planner

    See docs/explanations/verdicts.md.
    """
    from kobo.cli.scores.report_text import report_text
    from kobo.serving.report import build_report
    from kobo.workspace import with_zone

    if horizon_days is not None and not regrade:
        raise KoboError("--horizon-days applies only with --regrade.")
    if regrade:
        _regrade_and_refresh(horizon_days)
    session = existing_session()
    published = newest_results(session, True, not no_refresh)
    found = build_report(published, context, baseline)
    if output_format == "table":
        click.echo(printable(report_text(found, shows_all)))
    else:
        print_frame(with_zone(found.agents), output_format)
        for note in [*found.notes, *(sentence for _, sentence in found.routing)]:
            say(note)
    if html_file:
        from kobo.web.report_file import report_html

        _write(html_file, report_html(found, published, session.name))


def _write(path: Path, html: str) -> None:
    try:
        path.write_bytes(html.encode(errors="replace"))
    except OSError as error:
        raise KoboError(f"Cannot write {path}: {error.strerror}.") from None
    say(f"Wrote {path}.")


def _regrade_and_refresh(horizon_days: int | None) -> None:
    from kobo.importers.regrading import regrade

    session = existing_session()
    say(regrade(session.ledger, horizon_days).summary)
    run_refresh(session.folder, "daily")


COMMANDS: list[click.Command] = [report]
