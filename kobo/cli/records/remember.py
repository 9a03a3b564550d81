"""`kobo remember`: adding a fact or a lesson to memory."""

from collections.abc import Sequence

import click

from kobo.cli.options import workspace_option, writable_workspace


@click.command()
@click.argument("text")
@click.option("--lesson", is_flag=True, help="Store the text as a lesson instead of a fact.")
@click.option("--author", metavar="NAME", help="Who said it.")
@click.option(
    "--supersedes", multiple=True, metavar="ID", help="The id of a document or fact that the text replaces."
)
@workspace_option
def remember(text: str, lesson: bool, author: str | None, supersedes: Sequence[str]) -> None:
    """Add a fact or a lesson to the team's memory.

    This prints the new id, which --supersedes and `kobo forget` take.

    \b
    Example:
      kobo remember "We deploy on Tuesdays." --author pm

    See docs/explanations/memory.md.
    """
    click.echo(writable_workspace().remember(text, "lesson" if lesson else "fact", author, supersedes))


COMMANDS = [remember]
