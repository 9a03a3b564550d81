"""Asking the team's memory: `kobo search` and `kobo ask`."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from kobo.base.errors import unknown_name
from kobo.cli.options import existing_workspace, format_option, workspace_option
from kobo.cli.output import print_frame, print_record, printable, say

if TYPE_CHECKING:
    from kobo.memory.hits import Hit

_as_of = click.option(
    "--as-of", metavar="DATE", help="Use only what was known by the end of this day, or this moment."
)
# So that a query may start with a hyphen.
_ANY_TEXT = {"ignore_unknown_options": True}
# A passage that scores far below the best is padding.
_QUOTED_SHARE = 0.7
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


@click.command(context_settings=_ANY_TEXT)
@click.argument("query", nargs=-1, required=True)
@click.option("-k", "--limit", "k", type=click.IntRange(min=1), default=10, show_default=True)
@click.option(
    "--layer", "layers", multiple=True, help="document, fact, lesson, playbook, decision or episode."
)
@_as_of
@format_option
@workspace_option
def search(
    query: Sequence[str], k: int, layers: Sequence[str], as_of: str | None, output_format: str
) -> None:
    """Find passages in the team's documents, decisions, outcomes and reviews."""
    hits = existing_workspace().search(" ".join(query), k, as_of, layers=layers or None)
    if not hits.is_enough:
        say("Not enough evidence." + " These are only the nearest passages.\n" * bool(hits))
    if output_format != "table":
        _print_hits(hits, output_format)
        return
    for rank, hit in enumerate(hits, 1):
        click.echo(printable(f"{rank}. {hit.citation}\n{_opening(hit.text)}\n"))


@click.command(context_settings=_ANY_TEXT)
@click.argument("question", nargs=-1, required=True)
@click.option("--quotes", is_flag=True, help="Quote passages, and call no model even if one is set.")
@_as_of
@format_option
@workspace_option
def ask(question: Sequence[str], quotes: bool, as_of: str | None, output_format: str) -> None:
    """Answer from the team's memory, with citations, or say that there is not enough evidence."""
    from kobo.memory.evidence import NOT_ENOUGH

    workspace = existing_workspace()
    if not quotes and workspace.session().gateway("ask").has_model:
        answer = workspace.ask(" ".join(question), as_of)
        print_record(answer, output_format)
        say("From the cache, at no cost." if answer.is_cached else f"This cost ${answer.cost_usd:.3f}.")
        return
    pack = workspace.evidence(" ".join(question), k=4, as_of=as_of)
    best = pack.by_strength if pack.is_enough else []
    passages = [each for each in best if each.hit.score >= _QUOTED_SHARE * best[0].hit.score]
    if output_format != "table":
        _print_hits([passage.hit for passage in passages], output_format)
    if not passages:
        (click.echo if output_format == "table" else say)(NOT_ENOUGH)
    elif output_format == "table":
        for passage in passages:
            quoted = textwrap.indent(passage.hit.text, "> ", lambda _: True)
            click.echo(printable(f"{quoted}\n[{passage.label}] {passage.hit.citation}\n"))


@click.command()
@click.argument("document", required=False)
@click.option(
    "--kind", type=click.Choice(["semantic", "temporal", "causal", "entity"]), help="One graph alone."
)
@click.option("--summaries", is_flag=True, help="Print the summary tree instead.")
@_as_of
@format_option
@workspace_option
def graph(
    document: str | None, kind: str | None, summaries: bool, as_of: str | None, output_format: str
) -> None:
    """Print memory's edges, or one document's, each with its source and time."""
    import pandas as pd

    from kobo.memory.graph import all_edges
    from kobo.memory.index.opening import open_index
    from kobo.memory.summaries import summary_tree

    workspace = existing_workspace()
    memory = workspace.session().memory
    memory.update()
    with open_index(memory.folder) as index:
        view = memory.view(index)
        if document is not None and document not in view.doc_code:
            raise unknown_name("document", document, view.doc_code)
        is_visible = view.visible(workspace.session().moment(as_of), memory.settings.episode_days)
        if summaries:
            branches = list(summary_tree(index, view, is_visible).rows()) if is_visible.any() else []
            frame = pd.DataFrame(branches, columns=["branch", "documents", "topics", "doc_id", "sentence"])
        else:
            edges = {
                edge
                for edge in all_edges(index, view, is_visible)
                if kind in (None, edge[0]) and document in (None, edge[1], edge[3])
            }
            frame = pd.DataFrame(
                sorted(edges), columns=["graph", "doc_id", "relation", "target", "source", "time"]
            )
    print_frame(frame, output_format)


def _opening(text: str) -> str:
    return textwrap.fill(
        " ".join(text.split()), 110, initial_indent="   ", subsequent_indent="   ", max_lines=3
    )


def _print_hits(hits: Sequence["Hit"], output_format: str) -> None:
    import pandas as pd

    print_frame(
        pd.DataFrame([[getattr(hit, name) for name in _COLUMNS] for hit in hits], columns=_COLUMNS),
        output_format,
    )


COMMANDS = [search, ask, graph]
