"""`kobo demo`: the whole pipeline on a simulated team, with no key and no network."""

import click

from kobo.cli.options import format_option
from kobo.cli.output import print_frame, say


@click.command()
@click.option("--no-ui", is_flag=True, help="Stop after the findings, without tuning or serving the UIs.")
@format_option
def demo(no_ui: bool, output_format: str) -> None:
    """See what KOBO finds in a simulated team whose true skills are known.

    This simulates six years in the workspace named demo, prints what KOBO found beside the truth, then tunes
    and serves the UIs. It needs no key. Run again later, it adds the days since.

    \b
    Examples:
      kobo demo
      kobo demo --no-ui
    """
    import pandas as pd

    from kobo.base.folder import DEMO, find_folder
    from kobo.cli.pipeline import run_refresh, serve_uis
    from kobo.demo.building import build_demo
    from kobo.demo.findings import planted_traits, skills_today
    from kobo.demo.working_day import simulate_working_day
    from kobo.workspace import Workspace

    folder = find_folder(DEMO).create()
    say(f"Simulating a market and seven agents in {folder.root}")
    workspace = Workspace(folder)
    simulation = build_demo(folder, workspace.session().ledger)
    say(f"Imported {len(simulation.calls):,} calls and {len(simulation.reviews):,} reviews.")
    simulate_working_day(workspace.session())
    # The monthly job also tunes and reviews a month, which takes longer and shows only in the UIs.
    run_refresh(folder, "weekly" if no_ui else "monthly")

    skills, traits = skills_today(workspace, simulation), planted_traits(workspace, simulation)
    if output_format == "table":
        click.echo(
            "\nAll of this data is simulated, which is why the truth is known.\n\nWhom to trust today\n"
        )
        print_frame(skills, output_format)
        click.echo("\nWhat was planted, and what KOBO found (95% intervals)\n")
        print_frame(traits, output_format)
    else:
        say("All of this data is simulated.")
        today = skills.rename(columns={"true_skill": "truth", "credibility": "found"}).assign(
            trait="right today"
        )
        print_frame(pd.concat([today[traits.columns], traits]), output_format)
    say("\nNext: `kobo report -w demo`, `kobo credibility improver -w demo`, or `kobo import calls FILE`.")
    if not no_ui:
        serve_uis(folder)


COMMANDS = [demo]
