"""`kobo task`: having agents plan and draft a piece of work."""

import click

from kobo.cli.options import format_option, workspace_option, writable_session
from kobo.cli.output import print_frame, printable, say


@click.command()
@click.argument("goal")
@click.option(
    "--stakes", type=click.Choice(["low", "medium", "high", "irreversible"]), default="low", help="The least."
)
@click.option("--type", "task_type", metavar="TYPE", help="Such as code or spec. By default the router says.")
@click.option("--queue", "is_queued", is_flag=True, help="Leave it for `kobo up` to run.")
@format_option
@workspace_option
def task(goal: str, stakes: str, task_type: str | None, is_queued: bool, output_format: str) -> None:
    """Plan, draft, criticise and verify a piece of work.

    The same goal again resumes one that was cut short.
    """
    import pandas as pd

    from kobo.agents.queueing import queue_task
    from kobo.cli.agents.item_text import task_text
    from kobo.oversight.approvals import advance
    from kobo.oversight.item_details import task_details

    session = writable_session(say)
    name = queue_task(session, goal, stakes, task_type)
    if not is_queued:
        advance(session, name)
    with session.ledger.read() as reader:
        details = task_details(reader, name)
    if output_format == "table":
        click.echo(printable(task_text(details)))
    else:
        print_frame(
            pd.DataFrame([details.task | {"text": details.work and details.work.text}]), output_format
        )
    if details.task["status"] in ("waiting", "window"):
        say(f"Settle it with `kobo review {name} --approve`, `--edit` or `--reject`, or in the app.")


COMMANDS = [task]
