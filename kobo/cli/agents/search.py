"""`kobo search`: finding passages in the team's memory."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from kobo.cli.options import as_of_option, existing_workspace, format_option, workspace_option
from kobo.cli.output import print_frame, printable, say

if TYPE_CHECKING:
    from kobo.memory.hits import Hit

# So that a query may start with a hyphen.
ANY_TEXT = {"ignore_unknown_options": True}
_COLUMNS = [
    "doc_id",
    "score",
    "text",
    "title",
    "heading",
    "source",
    "author",
    "created_at",
    "layer",
    "version",
    "superseded_by",
    "caveat",
]


@click.command(context_settings=ANY_TEXT)
@click.argument("query", nargs=-1, required=True)
@click.option(
    "-k",
    "--limit",
    "k",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="How many passages to print.",
)
@click.option(
    "--layer",
    "layers",
    multiple=True,
    help="Search only this part of memory: document, fact, lesson, playbook, decision or episode "
    "(outcomes and reviews). Repeat it for several.",
)
@as_of_option
@format_option
@workspace_option
def search(
    query: Sequence[str], k: int, layers: Sequence[str], as_of: str | None, output_format: str
) -> None:
    """Find passages in the team's memory.

    Memory holds the documents from `kobo import docs`, the facts from `kobo remember`, and the team's
    decisions, outcomes and reviews. Searching needs no key.

    \b
    Examples:
      kobo search "why did we choose Postgres?"
      kobo search deploys --layer decision --as-of 2025-06-30

    See docs/explanations/memory.md.
    """
    hits = existing_workspace().search(" ".join(query), k, as_of, layers=layers or None)
    if not hits.is_enough:
        say("Not enough evidence." + " These are only the nearest passages.\n" * bool(hits))
    if output_format != "table":
        print_hits(hits, output_format)
        return
    for rank, hit in enumerate(hits, 1):
        click.echo(printable(f"{rank}. {hit.citation}\n{_opening(hit.text)}\n"))


def print_hits(hits: Sequence["Hit"], output_format: str) -> None:
    import pandas as pd

    print_frame(
        pd.DataFrame([[getattr(hit, name) for name in _COLUMNS] for hit in hits], columns=_COLUMNS),
        output_format,
    )


def _opening(text: str) -> str:
    """The first three lines of a passage, indented."""
    return textwrap.fill(
        " ".join(text.split()), 110, initial_indent="   ", subsequent_indent="   ", max_lines=3
    )


COMMANDS = [search]
