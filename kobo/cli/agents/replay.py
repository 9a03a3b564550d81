"""`kobo replay`: having council members call past dates."""

from collections.abc import Sequence

import click

from kobo.base.errors import KoboError
from kobo.cli.agents.council import member_option
from kobo.cli.options import format_option, workspace_option, writable_session
from kobo.cli.output import print_frame, say


@click.command()
@click.argument("more_symbols", nargs=-1, metavar="")
@click.option(
    "--symbol", "symbols", multiple=True, required=True, metavar="S...", help="One or more ticker symbols."
)
@click.option("--from", "start", required=True, metavar="DATE", help="The first date to call.")
@click.option("--to", "end", required=True, metavar="DATE", help="The last date to call.")
@click.option(
    "--every",
    type=click.Choice(["day", "week", "month", "quarter"]),
    default="month",
    show_default=True,
    help="How often to make a call.",
)
@click.option(
    "--horizon-days",
    type=click.IntRange(0, 25_000),
    metavar="N",
    help="How many trading days ahead to call. The default matches --every: 1, 5, 21 or 63.",
)
@member_option
@click.option(
    "--budget",
    "budget_usd",
    type=click.FloatRange(min=0),
    metavar="USD",
    help="The most to spend on models in the whole replay. The default is the setting models.run_budget_usd.",
)
@format_option
@workspace_option
def replay(
    more_symbols: Sequence[str],
    symbols: Sequence[str],
    start: str,
    end: str,
    every: str,
    horizon_days: int | None,
    members: Sequence[str],
    budget_usd: float | None,
    output_format: str,
) -> None:
    """Build a record by having agents call past market dates.

    On each date the members, by default the rule-based analysts, call the price up or down from what was
    known then. Import the symbols' prices first.

    \b
    Example:
      kobo replay --symbol SPY XLK --from 2020-01-01 --to 2024-12-31

    See docs/explanations/councils.md.
    """
    import pandas as pd

    from kobo.agents.council import replay as replaying
    from kobo.base.clock import naive_utc, to_utc

    horizon = replaying.STEPS[every][1] if horizon_days is None else horizon_days
    names = list(
        dict.fromkeys(
            each.strip().upper() for given in (*symbols, *more_symbols) for each in given.split(",")
        )
    )
    first, last = naive_utc(to_utc(start)), naive_utc(to_utc(end))
    say(f"Calling every {every}, {horizon} trading days ahead.")
    done = replaying.replay(writable_session(say), names, first, last, every, horizon, members, budget_usd)
    print_frame(pd.DataFrame([vars(done)]).drop(columns="stopped"), output_format)
    if done.stopped:
        raise KoboError(done.stopped)
    if not done.calls:
        say("Nothing was called: those dates were replayed already, or have no prices.")
        return
    say(
        "Next: `kobo report`, or `kobo refresh` and then `kobo show accuracy_by_context --where "
        "dimension=regime`."
    )


COMMANDS = [replay]
