"""`kobo review`: listing, showing and settling what needs a person."""

import getpass
from typing import TYPE_CHECKING, TextIO

import click

from kobo.base.errors import KoboError
from kobo.cli.options import (
    existing_session,
    format_option,
    workspace_option,
)
from kobo.cli.output import print_frame, printable, say

if TYPE_CHECKING:
    from kobo.oversight.item_details import ItemKind
    from kobo.session import Session


@click.command()
@click.argument("item", required=False)
@click.option("--approve", is_flag=True, help="Approve the draft, the decision or the write.")
@click.option("--reject", is_flag=True, help="Reject the draft or the write.")
@click.option(
    "--edit", is_flag=True, help="Open the draft in your editor, and approve the text that you save."
)
@click.option(
    "--text",
    "edited",
    type=click.File(encoding="utf-8"),
    help="Approve this file's text in place of the draft.",
)
@click.option(
    "--choose",
    metavar="OPTION",
    help="Pick this option, to settle a split council or to override its decision.",
)
@click.option(
    "--reason",
    default="",
    help="Why. To override a council, give missed_qualitative_factor, stale_data or flawed_logic.",
)
@click.option(
    "--error",
    "severity",
    type=click.Choice(["minor", "major", "critical"]),
    help="Report an error that was found in a task after its approval.",
)
@click.option("--as", "reviewer", metavar="NAME", help="The reviewer's name. The default is your login name.")
@format_option
@workspace_option
def review(
    item: str | None,
    approve: bool,
    reject: bool,
    edit: bool,
    edited: TextIO | None,
    choose: str | None,
    reason: str,
    severity: str | None,
    reviewer: str | None,
    output_format: str,
) -> None:
    """List what is waiting for a person, and give your verdict.

    ITEM is an id from that list: a task's draft, a council's decision, or a write, which is a change that an
    agent wants to make outside KOBO with a tool. If you give an ITEM but no verdict such as --approve, the
    item is shown in full.

    \b
    Examples:
      kobo review
      kobo review task-1a2b3c4d --approve
      kobo review "Which database?" --choose SQLite

    See docs/explanations/tasks.md.
    """
    from kobo.oversight import reviews
    from kobo.oversight.item_details import kind_of_item

    session = existing_session(say)
    verdict_count = sum(map(bool, (approve or edit or edited, reject, choose, severity)))
    if verdict_count > (item is not None) or (reason and not verdict_count):
        raise click.UsageError("Give one ITEM and one verdict.")
    if item is None:
        return _print_queue(session, output_format)
    with session.ledger.read() as reader:
        kind = kind_of_item(reader, item)
    who = reviewer or getpass.getuser()
    if not verdict_count:
        _print_item(session, kind, item)
    elif kind == "council" and (approve or choose):
        say(f"Recorded: {reviews.review_council(session.ledger, item, who, choose, reason)}.")
    elif kind == "write" and (approve or reject):
        _settle_write(session, item, approve, who)
    elif kind == "task" and severity:
        reviews.report_error(session.ledger, item, severity, reason)
        say("Recorded.")
    elif kind == "task" and not choose:
        text = edited.read() if edited else _edited_draft(session, item) if edit else None
        say(f"Recorded: {reviews.review_task(session.ledger, item, not reject, who, text, reason)}.")
    else:
        raise KoboError(
            "A council takes --approve or --choose, a write --approve or --reject, and a task any "
            "but --choose."
        )


def _print_queue(session: "Session", output_format: str) -> None:
    import pandas as pd

    from kobo.oversight.queue import waiting_items

    with session.ledger.read() as reader:
        items = waiting_items(reader)
    print_frame(pd.DataFrame(map(vars, items), columns=["kind", "id", "title", "why"]), output_format)
    say("`kobo review ID` shows one." if items else "Nothing needs you.")


def _print_item(session: "Session", kind: "ItemKind", item: str) -> None:
    from kobo.cli.agents.item_text import item_text

    with session.ledger.read() as reader:
        text = item_text(reader, kind, item)
    click.echo(printable(text))


def _settle_write(session: "Session", action: str, is_approved: bool, reviewer: str) -> None:
    from kobo.agents.tasks.tools import carry_out
    from kobo.oversight.item_details import write_details
    from kobo.oversight.reviews import review_action

    if review_action(session.ledger, action, is_approved, reviewer) == "approved":
        carry_out(session, action)
    _print_item(session, "write", action)
    with session.ledger.read() as reader:
        write = write_details(reader, action)
    if is_approved and not (write and write["status"] == "done"):
        raise KoboError("The write did not succeed.")


def _edited_draft(session: "Session", task: str) -> str:
    """Open the task's draft in the user's editor, and return the text that they save."""
    from kobo.agents.tasks.running import read_task

    with session.ledger.read() as reader:
        _, work = read_task(reader, task)
    if work is None or (text := click.edit(work.text)) is None:
        raise KoboError("The draft was not saved, so nothing was recorded.")
    return text


COMMANDS = [review]
