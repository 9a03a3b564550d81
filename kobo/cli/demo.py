"""`kobo demo`: the whole pipeline on a simulated team, with no key and no network."""

import click

from kobo import pipeline
from kobo.cli.options import format_option
from kobo.cli.output import print_frame, say

_OPENING = """
Everything here is simulated, which is why the truth is known. At a small fund, nine agents call
the market and three forecast its orders. KOBO sees only their calls and what happened next."""


@click.command()
@click.option("--no-ui", is_flag=True, help="Stop after the findings, without tuning or serving the UIs.")
@format_option
def demo(no_ui: bool, output_format: str) -> None:
    """See what KOBO finds in a simulated team with known skills.

    This simulates six years in the workspace named demo, tells in five short chapters what KOBO found, and
    serves the app, Dagster and MLflow. One more council then starts by itself, for you to watch. The demo
    needs no key. With --format json or csv, it prints each trait that the simulation gave an agent, beside
    KOBO's estimate of that trait. If you run it again later, it simulates the days since the last run.

    \b
    Examples:
      kobo demo
      kobo demo --no-ui
    """
    from kobo.base.folder import DEMO, find_folder
    from kobo.cli.pipeline import serve_uis
    from kobo.demo.building import build_demo
    from kobo.demo.findings import planted_and_found
    from kobo.demo.story import tell_story
    from kobo.demo.working_day import simulate_working_day
    from kobo.workspace import Workspace

    folder = find_folder(DEMO).create()
    say(f"Simulating a small fund and its agents in {folder.root}")
    workspace = Workspace(folder)
    simulation = build_demo(folder, workspace.session().ledger)
    say("Holding its councils and drafting its tasks...")
    simulate_working_day(workspace.session())
    # The monthly job also tunes and reviews a month, which takes longer and shows only in the UIs.
    pipeline.refresh(folder, "weekly" if no_ui else "monthly", _say_progress)

    if output_format == "table" and (chapters := tell_story(workspace, simulation)):
        click.echo(_OPENING)
        for number, chapter in enumerate(chapters, 1):
            click.echo(f"\n{number}. {chapter}")
    else:
        say("All of this data is simulated.")
        print_frame(planted_and_found(workspace, simulation), output_format)
    say("\nNext: `kobo report -w demo` gives every verdict. For your own log, `kobo import calls FILE`.")
    if not no_ui:
        say("To see the same story in the app, open the link marked Review below.")
        serve_uis(folder)


def _say_progress(line: str) -> None:
    """The demo brings its own prices, so a visitor needs no advice on importing them."""
    if "`kobo import prices" not in line:
        say(line)


COMMANDS = [demo]
