"""`kobo calibration`: how far confidence can be relied on, and where calls may go without a person."""

import click

from kobo.cli.options import existing_session, format_option, workspace_option
from kobo.cli.output import as_table, print_frame, printable, say

_DOMAINS_SHOWN = 20


@click.command()
@format_option
@workspace_option
def calibration(output_format: str) -> None:
    """Each agent's confidence before and after calibration, and what is certified in each domain."""
    from kobo.results.teams import stored_by_team

    snapshot = existing_session().results().snapshot
    summary = snapshot.table("calibration_summary")
    if output_format != "table":
        print_frame(summary, output_format)
        return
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
    click.echo(f"{len(answered):,} of {len(calls):,} calls could be answered without a person{wrong}.\n")
    today = stored_by_team(snapshot, "abstention_thresholds").drop_duplicates(["team", "domain"], keep="last")
    has_many_teams = today["team"].nunique() > 1
    for row in today.sort_values("threshold").head(_DOMAINS_SHOWN).itertuples():
        whose = f", {row.team}" if has_many_teams else ""
        click.echo(printable(f"{row.domain or '(no domain)'}{whose}: {row.reason}"))
    if len(today) > _DOMAINS_SHOWN:
        say(f"{len(today) - _DOMAINS_SHOWN:,} more domains are in `kobo show abstention_thresholds`.")


COMMANDS = [calibration]
