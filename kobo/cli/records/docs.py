"""`kobo docs`: listing the documents, and saying who may see them."""

from collections.abc import Sequence

import click

from kobo.cli.options import existing_session, format_option, workspace_option
from kobo.cli.output import print_frame


@click.command()
@click.option("--consent", multiple=True, metavar="ID", help="Let a document with personal data be searched.")
@click.option(
    "--private", multiple=True, metavar="ID", help="Keep a document out of every search and prompt."
)
@click.option("--share", multiple=True, metavar="ID", help="Make a private document searchable again.")
@format_option
@workspace_option
def docs(consent: Sequence[str], private: Sequence[str], share: Sequence[str], output_format: str) -> None:
    """List the documents in memory, or change who may see them.

    The list includes facts and playbooks. To add documents, use `kobo import docs`.

    \b
    Examples:
      kobo docs
      kobo docs --private notes/salaries.md

    See docs/explanations/memory.md.
    """
    from kobo.importers.documents.importing import set_access
    from kobo.memory.listings import list_documents

    session, changed = existing_session(), [*consent, *private, *share]
    if changed:
        set_access(session.ledger, consent, has_consent=True)
        set_access(session.ledger, share, is_private=False)
        set_access(session.ledger, private, is_private=True)
        session.memory.update()
    with session.ledger.read() as reader:
        documents = list_documents(reader, changed or None)
    print_frame(documents, output_format)


COMMANDS = [docs]
