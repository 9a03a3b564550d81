"""`kobo import docs`: putting documents into memory."""

from collections.abc import Sequence
from pathlib import Path

import click

from kobo.base.errors import KoboError
from kobo.cli.options import format_option, workspace_option, writable_session
from kobo.cli.output import print_frame, say

_NAMES_SHOWN = 20


@click.command("docs")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--consent",
    is_flag=True,
    help="Record that the people whose personal data is in these documents have agreed to its use.",
)
@click.option(
    "--private", is_flag=True, help="Store the documents, but keep them out of every search and prompt."
)
@format_option
@workspace_option
def import_docs(paths: Sequence[Path], consent: bool, private: bool, output_format: str) -> None:
    """Documents for the team's memory.

    KOBO reads Markdown, text, HTML, PDF, code, YAML playbooks, and JSON Lines with the fields id and text. A
    document that holds personal data is stored, but is not searched until you record consent.

    \b
    Example:
      kobo import docs handbook/ notes.jsonl

    See docs/explanations/memory.md.
    """
    import pandas as pd

    from kobo.importers.documents.importing import read_documents, store_documents

    documents, refusals = read_documents(paths)
    for refusal in refusals:
        say(f"Left out: {refusal}")
    if not documents:
        raise KoboError("No document was imported.")
    session = writable_session()
    result = store_documents(session.ledger, documents, has_consent=consent, is_private=private)
    receipt = result.receipt
    counts = {"added": receipt.added, "new_versions": receipt.corrected, "unchanged": receipt.unchanged}
    row = {name: count["document"] for name, count in counts.items()} | {
        "held": len(result.held),
        "left_out": len(refusals),
    }
    print_frame(pd.DataFrame([row | {"entry": receipt.entry_id}]), output_format)
    for name, kinds in list(result.held.items())[:_NAMES_SHOWN]:
        say(f"Held for consent: {name} ({', '.join(kinds)}).")
    if result.held:
        say("`kobo docs --consent ID` lets one be searched, and `kobo forget ID` erases it.")
    if result.undated and receipt.has_changes:
        say(f"Documents that give no date, and so are known from now: {result.undated:,}.")
    session.memory.update()
    say(f"Stored in the workspace {session.name!r}. Next: `kobo search WORDS` or `kobo ask QUESTION`.")
