"""`kobo task`: having agents plan and draft a piece of work."""

import click

from kobo.cli.options import format_option, workspace_option, writable_session
from kobo.cli.output import print_frame, printable, say


@click.command()
@click.argument("goal")
@click.option(
    "--stakes",
    type=click.Choice(["low", "medium", "high", "irreversible"]),
    default="low",
    help="Treat the stakes as at least this high. High and irreversible stakes always wait for a person.",
)
@click.option(
    "--type",
    "task_type",
    metavar="TYPE",
    help="The type of task, such as code or spec. By default KOBO works it out from the goal.",
)
@click.option(
    "--queue", "is_queued", is_flag=True, help="Do not run the task now. Leave it for `kobo up` to run."
)
@format_option
@workspace_option
def task(goal: str, stakes: str, task_type: str | None, is_queued: bool, output_format: str) -> None:
    """Have agents plan, draft and check a piece of work.

    GOAL says what you want, in plain words. The draft then waits for `kobo review`, unless its agent has
    earned the right to go ahead alone. If a task is cut short, the same GOAL resumes it. Tasks need a
    language model.

    \b
    Example:
      kobo task "Write the migration plan" --stakes high

    See docs/explanations/tasks.md.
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
