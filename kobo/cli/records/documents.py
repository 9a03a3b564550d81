"""Putting things into memory, and saying who may see them: `kobo import docs`, `remember` and `docs`."""

from collections.abc import Sequence
from pathlib import Path

import click

from kobo.base.errors import KoboError
from kobo.cli.options import (
    existing_workspace,
    format_option,
    workspace_option,
    writable_workspace,
)
from kobo.cli.output import print_frame, say

_NAMES_SHOWN = 20


@click.command("docs")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--consent", is_flag=True, help="Those whose personal data they hold have agreed.")
@click.option("--private", is_flag=True, help="Store them, and keep them out of every search and prompt.")
@format_option
@workspace_option
def import_docs(paths: Sequence[Path], consent: bool, private: bool, output_format: str) -> None:
    """Markdown, text, HTML, PDF, code, YAML playbooks, and JSON Lines with id and text."""
    import pandas as pd

    from kobo.importers.documents.importing import read_documents, store_documents

    documents, refusals = read_documents(paths)
    for refusal in refusals:
        say(f"Left out: {refusal}")
    if not documents:
        raise KoboError("No document was imported.")
    workspace = writable_workspace()
    result = store_documents(workspace.session().ledger, documents, has_consent=consent, is_private=private)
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
    workspace.session().memory.update()
    say(f"Stored in the workspace {workspace.name!r}. Next: `kobo search WORDS` or `kobo ask QUESTION`.")


@click.command()
@click.argument("text")
@click.option("--lesson", is_flag=True, help="It is a lesson, not a fact.")
@click.option("--author", metavar="NAME")
@click.option("--supersedes", multiple=True, metavar="ID", help="A document or fact that it replaces.")
@workspace_option
def remember(text: str, lesson: bool, author: str | None, supersedes: Sequence[str]) -> None:
    """Add a fact to the team's memory, and print its id."""
    click.echo(writable_workspace().remember(text, "lesson" if lesson else "fact", author, supersedes))


@click.command()
@click.option("--consent", multiple=True, metavar="ID", help="Let a document with personal data be searched.")
@click.option(
    "--private", multiple=True, metavar="ID", help="Keep a document out of every search and prompt."
)
@click.option("--share", multiple=True, metavar="ID", help="Take back --private.")
@format_option
@workspace_option
def docs(consent: Sequence[str], private: Sequence[str], share: Sequence[str], output_format: str) -> None:
    """List the documents, facts and playbooks, or change who may see one."""
    import pandas as pd

    from kobo.importers.documents.importing import is_held, set_access
    from kobo.records.record_types import ACCESS, DOCUMENT

    workspace = existing_workspace()
    ledger, changed = workspace.session().ledger, [*consent, *private, *share]
    if changed:
        set_access(ledger, consent, has_consent=True)
        set_access(ledger, share, is_private=False)
        set_access(ledger, private, is_private=True)
        workspace.session().memory.update()
    with ledger.read() as reader:
        access = {each["document"]: each for each in reader.current(ACCESS)}
        documents = reader.versions(DOCUMENT, changed or None)
    rows = []
    for (name,), versions in documents.items():
        fields, rules = versions[-1].fields, access.get(name, {})
        state = (
            "private" if rules.get("is_private") else "held" if is_held(versions[-1], rules) else "searchable"
        )
        date = fields.get("created_at", versions[-1].known_at)[:10]
        rows.append(
            (
                name,
                fields.get("layer", "document"),
                len(versions),
                date,
                state,
                ", ".join(fields.get("personal", [])),
            )
        )
    print_frame(
        pd.DataFrame(rows, columns=["doc_id", "layer", "version", "date", "state", "personal_data"]),
        output_format,
    )


COMMANDS = [remember, docs]
