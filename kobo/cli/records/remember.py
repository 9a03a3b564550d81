"""`kobo remember`: adding a fact or a lesson to memory."""

from collections.abc import Sequence

import click

from kobo.cli.options import workspace_option, writable_workspace


@click.command()
@click.argument("text")
@click.option("--lesson", is_flag=True, help="It is a lesson, not a fact.")
@click.option("--author", metavar="NAME")
@click.option("--supersedes", multiple=True, metavar="ID", help="A document or fact that it replaces.")
@workspace_option
def remember(text: str, lesson: bool, author: str | None, supersedes: Sequence[str]) -> None:
    """Add a fact to the team's memory, and print its id."""
    click.echo(writable_workspace().remember(text, "lesson" if lesson else "fact", author, supersedes))


COMMANDS = [remember]
