"""`kobo ask`: answering a question from the team's memory."""

import textwrap
from collections.abc import Sequence

import click

from kobo.cli.agents.search import ANY_TEXT, print_hits
from kobo.cli.options import as_of_option, existing_workspace, format_option, workspace_option
from kobo.cli.output import print_record, printable, say


@click.command(context_settings=ANY_TEXT)
@click.argument("question", nargs=-1, required=True)
@click.option("--quotes", is_flag=True, help="Quote passages, and call no model even if one is set.")
@as_of_option
@format_option
@workspace_option
def ask(question: Sequence[str], quotes: bool, as_of: str | None, output_format: str) -> None:
    """Answer a question from the team's memory, with citations.

    With a language model set up, this writes a checked answer. Without one, it quotes the best passages. If
    memory holds too little evidence, it says so.

    \b
    Example:
      kobo ask "Which DNS names do services get?"

    See docs/explanations/memory.md.
    """
    from kobo.memory.evidence import NOT_ENOUGH
    from kobo.memory.quotations import PASSAGES_SEARCHED, passages_to_quote

    workspace = existing_workspace()
    if not quotes and workspace.session().gateway("ask").has_model:
        answer = workspace.ask(" ".join(question), as_of)
        print_record(answer, output_format)
        say("From the cache, at no cost." if answer.is_cached else f"This cost ${answer.cost_usd:.3f}.")
        return
    passages = passages_to_quote(workspace.evidence(" ".join(question), PASSAGES_SEARCHED, as_of))
    if output_format != "table":
        print_hits([passage.hit for passage in passages], output_format)
    if not passages:
        (click.echo if output_format == "table" else say)(NOT_ENOUGH)
    elif output_format == "table":
        for passage in passages:
            quoted = textwrap.indent(passage.hit.text, "> ", lambda _: True)
            click.echo(printable(f"{quoted}\n[{passage.label}] {passage.hit.citation}\n"))


COMMANDS = [ask]
