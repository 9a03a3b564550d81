"""`kobo calibration`: how far confidence can be relied on, and where calls may go without a person."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kobo.base.errors import KoboError
from kobo.cli.options import existing_session, format_option, workspace_option
from kobo.cli.output import as_table, print_frame, printable, say

if TYPE_CHECKING:
    import pandas as pd

    from kobo.warehouse.snapshot import Snapshot

_DOMAINS_SHOWN = 20


@click.command()
@click.option(
    "--by-alpha",
    is_flag=True,
    help="Print only how many of the team's answers would have needed no person at each alpha, in each "
    "domain.",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.png",
    help="Also draw the share of answers that would have needed no person at each alpha, over all domains.",
)
@format_option
@workspace_option
def calibration(by_alpha: bool, plot: Path | None, output_format: str) -> None:
    """Show when an answer is sure enough to need no person.

    This shows how well each agent's stated confidence matches its results, before and after KOBO corrects
    (calibrates) it. It then shows how many of the team's answers could have stood without a person at each
    alpha, the error rate that you allow among those answers. Run `kobo refresh` first.

    \b
    Examples:
      kobo calibration
      kobo calibration --by-alpha --plot alpha.png

    See docs/explanations/calibration.md and docs/explanations/pooling.md.
    """
    from kobo.results.forecasts.pool_certificates import POOL_CERTIFICATES, answered_by_alpha

    snapshot = existing_session().results().snapshot
    # An earlier release published no such table.
    is_published = POOL_CERTIFICATES.name in snapshot.files
    certificates = snapshot.table(POOL_CERTIFICATES.name) if is_published else POOL_CERTIFICATES.frame([])
    if by_alpha:
        print_frame(answered_by_alpha(certificates, "team", "domain"), output_format)
    elif output_format != "table":
        print_frame(snapshot.table("calibration_summary"), output_format)
    else:
        _print_calls(snapshot)
        _print_answers(certificates)
    if plot:
        _save_plot(certificates, snapshot, plot)


def _print_calls(snapshot: "Snapshot") -> None:
    from kobo.results.teams import stored_by_team

    summary = snapshot.table("calibration_summary")
    if summary.empty:
        say("No graded call states a confidence yet.")
    else:
        stated, calibrated = (
            summary[summary["confidence"] == kind].reset_index() for kind in ("stated", "calibrated")
        )
        both = stated[["scope", "n"]].assign(
            stated_ece=stated["ece"],
            calibrated_ece=calibrated["ece"],
            stated_brier=stated["brier"],
            calibrated_brier=calibrated["brier"],
        )
        click.echo(
            "Graded calls that state a confidence, each calibrated on the outcomes known before it. Lower is "
            f"better.\n\n{as_table(both)}\n"
        )
    calls = snapshot.table("calibrated_calls")
    answered = calls[calls["is_answered"]]
    wrong = (
        f", and {1 - answered['grade'].mean():.1%} of those with a grade were wrong"
        if answered["grade"].count()
        else ""
    )
    click.echo(
        f"{len(answered):,} of {len(calls):,} single calls could be answered without a person{wrong}.\n"
    )
    today = stored_by_team(snapshot, "abstention_thresholds").drop_duplicates(["team", "domain"], keep="last")
    _print_reasons(today, "abstention_thresholds")


def _print_answers(certificates: "pd.DataFrame") -> None:
    from kobo.results.forecasts.pool_certificates import answered_by_alpha

    if certificates.empty:
        return
    found, today = answered_by_alpha(certificates), certificates[certificates["is_in_force"]]
    shown = found[["alpha", "answered"]].assign(
        alpha=found["alpha"].map("{:.0%}".format),
        share=found["share_answered"].map("{:.1%}".format),
        wrong=found["share_wrong"].map("{:.1%}".format, na_action="ignore"),
    )
    yours = " or ".join(f"{100 * alpha:g}%" for alpha in sorted(set(today["alpha"])))
    click.echo(
        f"\nThe team's pooled answers to {found['questions'][0]:,} questions, each judged on earlier "
        "outcomes.\nalpha is the error that you allow among those that go without a person.\n\n"
        f"{as_table(shown)}\n\nYours is {yours}. It is abstention.alpha in kobo.toml.\n"
    )
    _print_reasons(today, "pool_certificates")


def _print_reasons(today: "pd.DataFrame", table: str) -> None:
    has_many_teams = today["team"].nunique() > 1
    for row in today.sort_values("threshold").head(_DOMAINS_SHOWN).to_dict("records"):
        whose = f", {row['team']}" if has_many_teams else ""
        how_many = ", with half the agents or fewer" if row.get("is_thin") else ""
        click.echo(printable(f"{row['domain'] or '(no domain)'}{whose}{how_many}: {row['reason']}"))
    if len(today) > _DOMAINS_SHOWN:
        say(f"{len(today) - _DOMAINS_SHOWN:,} more domains are in `kobo show {table}`.")


def _save_plot(certificates: "pd.DataFrame", snapshot: "Snapshot", path: Path) -> None:
    from kobo.results.forecasts.pool_certificates import plot_answered_by_alpha

    if path.suffix.lower() != ".png":
        raise KoboError(f"The plot is a PNG, so end its name in .png, as in {path.stem}.png.")
    if (picture := plot_answered_by_alpha(certificates, snapshot.settings)) is None:
        raise KoboError("There is nothing to plot: the last refresh pooled no question.")
    try:
        path.write_bytes(picture)
    except OSError as error:
        raise KoboError(f"Cannot write {path}: {error.strerror}.") from None
    say(f"The plot is in {path}.")


COMMANDS = [calibration]
