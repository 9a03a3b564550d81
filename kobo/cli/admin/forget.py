"""`kobo forget`: showing what an erasure would take, asking about doubtful matches, and carrying it out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from kobo.base.errors import KoboError
from kobo.base.phrases import counted
from kobo.cli.options import workspace_name, workspace_option
from kobo.cli.output import printable, say

if TYPE_CHECKING:
    from kobo.admin.erasure import Forgotten
    from kobo.admin.erasure_plan import Erasure, Mention
    from kobo.base.folder import Folder


@click.command()
@click.argument("documents", nargs=-1)
@click.option("--person", metavar="NAME", help="A name or an email address, matched as whole words.")
@click.option("--also", multiple=True, metavar="N|all", help="A doubtful match that does mean the person.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and erase nothing.")
@click.option("--yes", is_flag=True, help="Do not ask first. Doubtful matches then stay.")
@workspace_option
def forget(
    documents: Sequence[str], person: str | None, also: Sequence[str], dry_run: bool, yes: bool
) -> None:
    """Erase documents, by id, or a person. This cannot be undone."""
    from kobo.admin import erasure as forgetting
    from kobo.admin.erasure_copies import Search, own_copies, remains_in
    from kobo.admin.erasure_plan import plan_erasure
    from kobo.base.folder import existing_folder
    from kobo.cli.pipeline import run_refresh
    from kobo.ledger.store import open_ledger

    folder = existing_folder(workspace_name())
    if not documents and person is None and not forgetting.is_unfinished(folder):
        raise click.UsageError("Name a document, or give --person NAME.")
    ledger, had_results = open_ledger(folder), folder.snapshots.exists()
    with ledger.read() as reader:
        known = forgetting.known_documents(folder, reader, documents)
        erasure = plan_erasure(reader, known, person)
        chosen = _numbered(erasure.doubtful, also)
        _show_matches(erasure, chosen)
        planned = plan_erasure(reader, known, person, chosen) if chosen else erasure
        _show_rows(planned)
        search = Search(person, planned.pseudonym) if person and planned.pseudonym else None
        for path in own_copies(folder, reader, planned, search):
            say(f"To be deleted: {path}")
    if forgetting.is_unfinished(folder):
        say("An earlier erasure was cut short, and this one finishes it.")
    elif search and not erasure.rows and not erasure.mentions:
        if not remains_in(folder, erasure, search).holding:
            raise KoboError(f"No record mentions {person!r}.")
        say(f"No record mentions {person!r}, but files in the workspace do.")
    if dry_run:
        say("This was a dry run: nothing was erased.")
        return
    if not yes:
        chosen = _asked(erasure.doubtful if not also else [], chosen)
    result = forgetting.forget(folder, ledger, documents, person, chosen)
    _show_result(result, person)
    try:
        if result.has_dropped_results and had_results:
            run_refresh(folder, "weekly")
    finally:
        # Last, since a refresh writes to the run history.
        _show_remains(result, folder)


def _numbered(doubtful: list["Mention"], also: Sequence[str]) -> list[str]:
    texts = {str(number): mention.text for number, mention in enumerate(doubtful, 1)}
    wanted = [word.strip() for each in also for word in each.split(",")]
    if unknown := [word for word in wanted if word not in (*texts, "all")]:
        raise KoboError(
            f"--also takes all, or a number that --dry-run shows, and not {unknown[0]!r}. "
            f"Doubtful matches: {len(texts):,}."
        )
    return [text for number, text in texts.items() if number in wanted or "all" in wanted]


def _line(mention: "Mention") -> str:
    rows = f" ({counted(mention.rows, 'time')})" * (mention.rows > 1)
    return printable(f"{mention.place}{rows}: {' | '.join(mention.excerpts)}")


def _show_matches(erasure: "Erasure", chosen: list[str]) -> None:
    if sure := [each for each in erasure.mentions if not each.doubt]:
        say("\n  ".join(["Matches:", *map(_line, sure)]))
    if erasure.doubtful:
        say("Doubtful matches, which stay unless you choose them:")
    for number, each in enumerate(erasure.doubtful, 1):
        say(f"  {number}. {_line(each)} ({'chosen' if each.text in chosen else each.doubt})")


def _show_rows(erasure: "Erasure") -> None:
    for fate, counts in erasure.counts().items():
        if counts:
            kinds = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts.items())
            say(f"Rows to be {fate}: {kinds}")
    if erasure.documents:
        say(printable(f"Documents, with all their versions: {', '.join(erasure.documents)}"))


def _asked(doubtful: list["Mention"], chosen: list[str]) -> list[str]:
    try:
        click.confirm("Erase them for good?", abort=True, err=True)
    except click.Abort:
        raise KoboError("Nothing was erased. --yes erases without asking.") from None
    if not doubtful:
        return chosen
    question = "Which doubtful matches mean the person too? Give their numbers with commas, all, or none"
    try:
        answer = click.prompt(question, default="none", err=True).strip().lower()
    except click.Abort:
        raise KoboError("Nothing was erased. --yes erases without asking, and --also chooses.") from None
    return [] if answer == "none" else _numbered(doubtful, [answer])


def _show_result(result: "Forgotten", person: str | None) -> None:
    erasure = result.erasure
    if erasure.rows:
        say("Erased. Your own files and earlier backups are yours to delete.")
    else:
        say("No record was erased.")
    if erasure.rows and erasure.pseudonym:
        say("Their other records have a pseudonym, as will their rows in files that are imported later.")
    if left := len(erasure.doubtful):
        say(f"Left alone: {left:,} of the doubtful matches. --dry-run numbers them, and --also takes them.")
    if person and len(person.split()) > 1:
        say("Only the whole name was matched. Forget a first name, a nickname or an address separately.")
    for path in result.deleted_files:
        say(f"Deleted {path}")
    for path in result.rewritten_files:
        say(f"Replaced the name in {path}")


def _show_remains(result: "Forgotten", folder: "Folder") -> None:
    from kobo.settings.workspace import dagster_home, team_settings

    remains = result.remains(folder)
    for path in remains.holding:
        say(f"The name still occurs in {path}")
    for path in remains.copies:
        say(f"The text of an erased document is also in {path}")
    for path in remains.unchecked:
        say(f"Could not check {path}")
    if any({dagster_home(folder), folder.mlflow_home} & {*path.parents} for path in remains.holding):
        say("dagster/ and mlflow/ hold run history and no results. Deleting them clears it.")
    if result.search and team_settings(folder).database_url:
        say("Could not check the run history of Dagster and MLflow in PostgreSQL.")


COMMANDS = [forget]
