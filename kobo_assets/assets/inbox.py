"""The imports of the files that are dropped in the workspace's inbox."""

import time
from collections.abc import Callable
from itertools import dropwhile

import dagster as dg

from kobo.base.folder import Folder
from kobo.base.plurals_and_lists import counted
from kobo.importers.documents.importing import DocumentImport
from kobo.importers.importing import ImportResult
from kobo.importers.inbox import Delivery, import_inbox
from kobo.recording.pseudonyms import stored_pseudonyms, under_pseudonyms
from kobo.records.personal_data import redacted
from kobo.session import Session
from kobo_assets.metadata import Metadata, small_table
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.run_reports import FILE_TAG, REFUSED, RunReport, one_line
from kobo_assets.runtime.run_ownership import runs_under_way

_REASON_CHARACTERS = 2000
_POLL_SECONDS = 0.5


class InboxConfig(dg.Config):
    # The hashes that identify the files to import. With none, every file that is ready is imported.
    keys: list[str] = []


@dg.asset(group_name="sources", kinds={"python"})
def inbox_imports(
    context: dg.AssetExecutionContext, config: InboxConfig, workspace: WorkspaceResource
) -> dg.MaterializeResult:
    """The files dropped in the workspace's `inbox/`, each imported into the ledger by a run of its own.

    A file of calls needs the columns `question` and `agent`, and an `answer`, a `probability` or `correct`.
    For a file that needs flags, run `kobo import calls FILE` on it.

    The next refresh copies their records into the raw tables, and indexes their documents. A refused file is
    a failed run with the tag `kobo/result=refused`, and an observation here that gives the reason.
    """
    _wait_for_earlier_files(context, workspace.folder)
    session, report = workspace.session(), RunReport(context, "files")
    shown = without_forgotten_names(session)

    def add(delivery: Delivery) -> None:
        name = one_line(shown(delivery.path.relative_to(session.folder.inbox).as_posix()))
        if delivery.result:
            facts = _facts(delivery.result)
            summary = f"{counted(facts['rows'], 'row')} of {facts['kind']}"
            report.add_done(f"imported {summary}", f"Imported {name}: {summary}.", {"file": name, **facts})
        else:
            # The inbox's own path says nothing, and would push the reason out of sight.
            reason = str(delivery.reason).replace(f"{session.folder.inbox}/", "")
            reason = one_line(redacted(shown(reason)), _REASON_CHARACTERS)
            report.add_failure(REFUSED, f"{name} was refused. {reason}", {"file": name, "reason": reason})

    import_inbox(session.folder, session.ledger, session.settings, config.keys, add)
    return report.finish()


def without_forgotten_names(session: Session) -> Callable[[str], str]:
    """A function that keeps the people who were erased out of a file's name or the reason for its refusal."""
    with session.ledger.read() as reader:
        pseudonyms = stored_pseudonyms(reader)
    return lambda text: under_pseudonyms(pseudonyms, text)


def _wait_for_earlier_files(context: dg.AssetExecutionContext, folder: Folder) -> None:
    """Runs start in any order, but a later file may correct an earlier one, or need its questions."""

    def is_an_earlier_one_under_way() -> bool:
        newest_first = runs_under_way(context.instance, folder)
        earlier = list(dropwhile(lambda run: run.run_id != context.run.run_id, newest_first))[1:]
        return any(FILE_TAG in run.tags for run in earlier)

    while is_an_earlier_one_under_way():
        time.sleep(_POLL_SECONDS)


def _facts(result: ImportResult | DocumentImport) -> Metadata:
    receipt = result.receipt
    counts = {
        "added": receipt.added,
        "corrected": receipt.corrected,
        "unchanged": receipt.unchanged + receipt.outdated,
    }
    facts: Metadata
    if isinstance(result, DocumentImport):
        rows = sum(each.total() for each in counts.values())
        facts = {"kind": "documents", "rows": rows, "held_for_consent": len(result.held)}
    else:
        facts = {"kind": result.kind, "rows": result.rows, "skipped_rows": result.skipped_rows}
        facts |= {"tool": result.tool} if result.tool else {}
    record_types = sorted({name for each in counts.values() for name in each})
    by_type = [[name, *(each[name] for each in counts.values())] for name in record_types]
    facts |= {"records_added": receipt.added.total(), "records": small_table(["record", *counts], by_type)}
    # As text, since Dagster would plot a number. `kobo undo` takes it.
    return facts | ({"ledger_entry": str(receipt.entry_id)} if receipt.entry_id else {})
