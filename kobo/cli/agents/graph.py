"""`kobo graph`: the edges and the summary tree of the team's memory."""

import click

from kobo.cli.options import as_of_option, existing_session, format_option, workspace_option
from kobo.cli.output import print_frame


@click.command()
@click.argument("document", required=False)
@click.option(
    "--kind",
    type=click.Choice(["semantic", "temporal", "causal", "entity"]),
    help="Print only this kind of link.",
)
@click.option("--summaries", is_flag=True, help="Print the tree of summaries instead of the links.")
@as_of_option
@format_option
@workspace_option
def graph(
    document: str | None, kind: str | None, summaries: bool, as_of: str | None, output_format: str
) -> None:
    """List the links between the documents in memory.

    Each link is printed with its source and time. DOCUMENT, an id from `kobo docs`, keeps only that
    document's links.

    \b
    Example:
      kobo graph --kind causal

    See docs/explanations/memory.md.
    """
    from kobo.memory.listings import list_edges, list_summaries

    session = existing_session()
    moment = session.moment(as_of)
    if summaries:
        print_frame(list_summaries(session.memory, moment, document), output_format)
    else:
        print_frame(list_edges(session.memory, moment, document, kind), output_format)


COMMANDS = [graph]
