"""`kobo undo`: taking back an entry of the ledger."""

from collections import Counter

import click

from kobo.base.plurals_and_lists import counted
from kobo.cli.mlflow_mirror import update_mlflow
from kobo.cli.options import existing_session, workspace_option
from kobo.cli.output import printable, say


@click.command()
@click.argument("entry", type=int, required=False)
@click.option("--dry-run", is_flag=True, help="Say what would be taken back, and change nothing.")
@workspace_option
def undo(entry: int | None, dry_run: bool) -> None:
    """Take back an import or another change.

    ENTRY is a number from `kobo log`, and the default is the last import. Scores then ignore the entry at
    every date, as if it had never been made.

    \b
    Examples:
      kobo undo --dry-run
      kobo undo 12

    See docs/reference/erasing.md.
    """
    from kobo.admin.audit_log import entry_to_undo
    from kobo.ledger.entry_descriptions import describe
    from kobo.ledger.undo import undo as undo_entry
    from kobo.records.ledger_schema import ACCESS, FORGOTTEN, PROMOTION

    session = existing_session()
    ledger = session.ledger
    with ledger.read() as reader:
        target = entry_to_undo(reader, entry)
        about = printable(describe(reader, target))
    undone = undo_entry(ledger, target.id, is_dry_run=dry_run)
    verb = "This would take" if dry_run else "Took"
    what = f"{target.action.replace('_', ' ')}, {target.recorded_at[:16].replace('T', ' ')} UTC"
    say(f"{verb} back entry {target.id} ({what}){f': {about}' * bool(about)}.")
    for fate, counts in (
        ("Gone", undone.gone),
        ("Changed to what other entries gave", undone.changed),
        ("Kept, since other entries gave them too", undone.kept),
    ):
        if +counts:
            say(f"{fate}: {_record_counts(+counts)}.")
    if undone.gone[ACCESS.name] or undone.changed[ACCESS.name]:
        say("That changes who may see a document. `kobo docs` shows which are searchable.")
    if undone.gone[FORGOTTEN.name]:
        say("A log that names the forgotten person would now bring them back, and count their calls twice.")
    for name in undone.still_private:
        say(f"{printable(name)} stays private, since a later version was imported while it was.")
    if PROMOTION.name in target.details["kinds"] and not dry_run:
        update_mlflow(session)
    say("This was a dry run: nothing was changed." if dry_run else "Scores no longer include it.")


def _record_counts(counts: Counter[str]) -> str:
    return ", ".join(counted(count, f"{kind.replace('_', ' ')} record") for kind, count in counts.items())


COMMANDS = [undo]
