"""`kobo verify`, `kobo log` and `kobo undo`: the ledger's audit chain."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from kobo.cli.options import format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame, say
from kobo.errors import KoboError

if TYPE_CHECKING:
    from kobo.home import Folder
    from kobo.ledger.store import Ledger

_PROBLEMS_SHOWN = 50
_ROWS_SAMPLED = 100


def _opened() -> tuple["Folder", "Ledger"]:
    from kobo.home import existing_folder
    from kobo.ledger.store import open_ledger

    folder = existing_folder(workspace_name())
    return folder, open_ledger(folder)


@click.command()
@format_option
@workspace_option
def verify(output_format: str) -> None:
    """Check every record against the audit chain. The exit status is 1 if any was tampered with."""
    import pandas as pd

    from kobo.ledger.verify import verify as verify_ledger
    from kobo.warehouse.snapshot import open_snapshot

    folder, ledger = _opened()
    snapshot = open_snapshot(folder)
    found = verify_ledger(
        ledger, (snapshot.entry_id, snapshot.entry_hash) if snapshot and snapshot.entry_id else None
    )
    if output_format != "table":
        print_frame(pd.DataFrame([{"is_intact": found.is_intact, **asdict(found)}]), output_format)
    elif found.is_intact:
        click.echo(
            f"The ledger is intact: {found.rows:,} rows in {found.entries:,} "
            f"entr{'y' if found.entries == 1 else 'ies'}."
        )
        click.echo(f"Its last hash is {found.head_hash}.")
    else:
        click.echo("\n".join(["The ledger is damaged.", *found.problems[:_PROBLEMS_SHOWN]]))
        if len(found.problems) > _PROBLEMS_SHOWN:
            say(f"--format json lists all {len(found.problems):,} problems.")
    sys.exit(0 if found.is_intact else 1)


@click.command()
@click.option("--limit", type=click.IntRange(min=0), default=20, show_default=True, help="0 prints all.")
@format_option
@workspace_option
def log(limit: int, output_format: str) -> None:
    """The ledger's latest entries: each import, record and undo."""
    import pandas as pd

    from kobo.ledger.reading import UNDO

    with _opened()[1].read() as reader:
        head = reader.head()
        entries = reader.entries(after=max(head.id - limit, 0) if head and limit else 0)
        undone = {entry.details["entry"] for entry in reader.entries(UNDO)}
    rows = [
        (entry.id, pd.Timestamp(entry.recorded_at), entry.action, entry.summary(), entry.id in undone)
        for entry in entries
    ]
    print_frame(
        pd.DataFrame(rows, columns=["entry", "recorded_at", "action", "records", "is_undone"]), output_format
    )


@click.command()
@click.argument("entry", type=int, required=False)
@workspace_option
def undo(entry: int | None) -> None:
    """Take back an entry of `kobo log`, by default the last import. It then counts at no date."""
    from kobo.ledger.kinds import KINDS
    from kobo.ledger.reading import UNDO
    from kobo.ledger.store import IMPORT
    from kobo.ledger.undo import undo as undo_entry

    ledger = _opened()[1]
    if entry is None:
        with ledger.read() as reader:
            undone = {each.details["entry"] for each in reader.entries(UNDO)}
            imports = [each.id for each in reader.entries(IMPORT) if each.id not in undone]
        if not imports:
            raise KoboError("There is no import to take back. `kobo log` lists the entries.")
        entry = imports[-1]
    rows = undo_entry(ledger, entry)
    with ledger.read() as reader:
        undone_entry = reader.entry(entry)
        assert undone_entry
        first = undone_entry.first_row
        some = [[first, min(first + _ROWS_SAMPLED, undone_entry.next_row) - 1]]
        about = ", ".join(map(repr, sorted(reader.subjects(*KINDS.values(), rows=some))[:3]))
    say(
        f"Took back entry {entry}: {rows:,} rows{f', such as those about {about}' * bool(about)}. "
        "Now run `kobo refresh`."
    )


COMMANDS = [verify, log, undo]
