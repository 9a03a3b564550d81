"""`kobo log` and `kobo undo`: what each entry of the ledger was, and taking one back."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from kobo.base.errors import KoboError
from kobo.base.phrases import counted
from kobo.cli.options import format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame, printable, say

if TYPE_CHECKING:
    from kobo.ledger.store import Ledger


def _ledger() -> "Ledger":
    from kobo.base.folder import existing_folder
    from kobo.ledger.store import open_ledger

    return open_ledger(existing_folder(workspace_name()))


@click.command()
@click.option("--limit", type=click.IntRange(min=0), default=20, show_default=True, help="0 prints all.")
@format_option
@workspace_option
def log(limit: int, output_format: str) -> None:
    """The ledger's latest entries: each import, record and undo."""
    import pandas as pd

    from kobo.ledger.entry_descriptions import describe
    from kobo.ledger.reading import UNDO
    from kobo.ledger.undo import undone_entries

    with _ledger().read() as reader:
        head, undone = reader.head(), undone_entries(reader.entries(UNDO))
        rows = [
            (
                each.id,
                pd.Timestamp(each.recorded_at),
                each.action,
                each.summary(),
                each.id in undone,
                describe(reader, each),
            )
            for each in reader.entries(after=max(head.id - limit, 0) if head and limit else 0)
        ]
    columns = ["entry", "recorded_at", "action", "records", "is_undone", "about"]
    print_frame(pd.DataFrame(rows, columns=columns), output_format)


@click.command()
@click.argument("entry", type=int, required=False)
@click.option("--dry-run", is_flag=True, help="Say what would be taken back, and change nothing.")
@workspace_option
def undo(entry: int | None, dry_run: bool) -> None:
    """Take back an entry of `kobo log`, by default the last import. It then counts at no date."""
    from kobo.ledger.entry_descriptions import describe, last_import
    from kobo.ledger.undo import undo as undo_entry
    from kobo.records.record_types import ACCESS, FORGOTTEN

    with (ledger := _ledger()).read() as reader:
        target = last_import(reader) if entry is None else reader.entry(entry)
        if target is None:
            missing = (
                "There is no import to take back" if entry is None else f"The ledger has no entry {entry}"
            )
            raise KoboError(f"{missing}. `kobo log` lists the entries.")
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
            say(f"{fate}: {_listed(+counts)}.")
    if undone.gone[ACCESS.name] or undone.changed[ACCESS.name]:
        say("That changes who may see a document. `kobo docs` shows which are searchable.")
    if undone.gone[FORGOTTEN.name]:
        say("A log that names the forgotten person would now bring them back, and count their calls twice.")
    for name in undone.still_private:
        say(f"{printable(name)} stays private, since a later version was imported while it was.")
    say("This was a dry run: nothing was changed." if dry_run else "Now run `kobo refresh`.")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(counted(count, f"{kind.replace('_', ' ')} record") for kind, count in counts.items())


COMMANDS = [log, undo]
