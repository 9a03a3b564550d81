"""`kobo forget`: showing what an erasure would take, asking about doubtful matches, and carrying it out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from kobo.base.errors import KoboError
from kobo.base.plurals_and_lists import counted
from kobo.cli.options import existing_session, workspace_option
from kobo.cli.output import printable, say

if TYPE_CHECKING:
    from kobo.admin.erasure import ErasureResult
    from kobo.admin.erasure_plan import Erasure, Mention
    from kobo.admin.erasure_preview import ErasurePreview
    from kobo.base.folder import Folder


@click.command()
@click.argument("documents", nargs=-1)
@click.option(
    "--person", metavar="NAME", help="Erase this name or email address. It is matched as whole words."
)
@click.option(
    "--also",
    multiple=True,
    metavar="N|all",
    help="Also erase a doubtful match, by the number that --dry-run shows, or all of them.",
)
@click.option("--dry-run", is_flag=True, help="Show what would go, and erase nothing.")
@click.option(
    "--yes", is_flag=True, help="Do not ask first. Doubtful matches then stay, unless --also chooses them."
)
@workspace_option
def forget(
    documents: Sequence[str], person: str | None, also: Sequence[str], dry_run: bool, yes: bool
) -> None:
    """Erase documents or a person for good.

    DOCUMENTS are ids from `kobo docs`. The command shows what will go and asks first, because an erasure
    cannot be undone. To take back a mistaken import, use `kobo undo` instead.

    \b
    Examples:
      kobo forget notes/salaries.md
      kobo forget --person reviewer@example.com --dry-run

    See docs/reference/erasing.md.
    """
    from kobo.admin import erasure
    from kobo.admin.erasure_preview import preview_erasure
    from kobo.cli.pipeline import run_refresh

    session = existing_session()
    folder = session.folder
    if not documents and person is None and not erasure.is_unfinished(folder):
        raise click.UsageError("Name a document, or give --person NAME.")
    had_results = folder.snapshots.exists()
    preview = preview_erasure(session, documents, person, lambda doubtful: _chosen_texts(doubtful, also))
    _show_preview(preview, person)
    if dry_run:
        say("This was a dry run: nothing was erased.")
        return
    chosen = preview.chosen if yes else _confirm([] if also else preview.doubtful, preview.chosen)
    result = erasure.forget(folder, session.ledger, documents, person, chosen)
    _show_result(result, person)
    try:
        if result.has_dropped_results and had_results:
            run_refresh(folder, "weekly")
    finally:
        # Last, since a refresh writes to the run history.
        _show_remains(result, folder)


def _chosen_texts(doubtful: list["Mention"], also: Sequence[str]) -> list[str]:
    """The texts of the doubtful matches that `also` picks, by their numbers or with "all"."""
    texts = {str(number): mention.text for number, mention in enumerate(doubtful, 1)}
    wanted = [word.strip() for each in also for word in each.split(",")]
    if unknown := [word for word in wanted if word not in (*texts, "all")]:
        raise KoboError(
            f"--also takes all, or a number that --dry-run shows, and not {unknown[0]!r}. "
            f"Doubtful matches: {len(texts):,}."
        )
    return [text for number, text in texts.items() if number in wanted or "all" in wanted]


def _mention_line(mention: "Mention") -> str:
    rows = f" ({counted(mention.rows, 'time')})" * (mention.rows > 1)
    return printable(f"{mention.place}{rows}: {' | '.join(mention.excerpts)}")


def _show_preview(preview: "ErasurePreview", person: str | None) -> None:
    if sure := [each for each in preview.mentions if not each.doubt]:
        say("\n  ".join(["Matches:", *map(_mention_line, sure)]))
    if preview.doubtful:
        say("Doubtful matches, which stay unless you choose them:")
    for number, each in enumerate(preview.doubtful, 1):
        say(f"  {number}. {_mention_line(each)} ({'chosen' if each.text in preview.chosen else each.doubt})")
    _show_rows(preview.plan)
    for path in preview.files_to_delete:
        say(f"To be deleted: {path}")
    if preview.finishes_earlier_erasure:
        say("An earlier erasure was cut short, and this one finishes it.")
    if preview.is_only_in_files:
        say(f"No record mentions {person!r}, but files in the workspace do.")


def _show_rows(erasure: "Erasure") -> None:
    for fate, counts in erasure.counts().items():
        if counts:
            kinds = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts.items())
            say(f"Rows to be {fate}: {kinds}")
    if erasure.documents:
        say(printable(f"Documents, with all their versions: {', '.join(erasure.documents)}"))


def _confirm(doubtful: list["Mention"], chosen: list[str]) -> list[str]:
    """Ask whether to erase, and then about any `doubtful` matches. Return the texts that are chosen."""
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
    return [] if answer == "none" else _chosen_texts(doubtful, [answer])


def _show_result(result: "ErasureResult", person: str | None) -> None:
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


def _show_remains(result: "ErasureResult", folder: "Folder") -> None:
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
