"""`kobo doctor`: what is missing or stale, each with its remedy. It calls no model or market service."""

import os
import shutil
import socket
import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kobo.base.errors import KoboError
from kobo.cli.options import aimed_at_workspace, format_option, workspace_name, workspace_option
from kobo.cli.output import print_frame

if TYPE_CHECKING:
    from kobo.base.folder import Folder
    from kobo.session import Session

OK, NOTE, PROBLEM = "ok", "note", "problem"
_STALE = timedelta(days=2)
_LEAST_FREE_BYTES = 2**30
# What was checked, how it stands, and what to do.
Finding = tuple[str, str, str]


@click.command()
@format_option
@workspace_option
def doctor(output_format: str) -> None:
    """Check keys, models, ports and stale data. The exit status is 1 if there is a problem."""
    import pandas as pd

    from kobo.base.folder import find_folder

    findings = [*_workspace(find_folder(workspace_name())), *_machine()]
    findings = [(check, status, aimed_at_workspace(remedy)) for check, status, remedy in findings]
    print_frame(pd.DataFrame(findings, columns=["check", "status", "remedy"]), output_format)
    sys.exit(any(status == PROBLEM for _, status, _ in findings))


def _unless(is_well: object, check: str, status: str, remedy: str) -> Finding:
    return (check, OK, "") if is_well else (check, status, remedy)


def _workspace(folder: "Folder") -> Iterator[Finding]:
    from kobo.ledger.loss_detection import LedgerLost
    from kobo.ledger.verify import verify
    from kobo.warehouse.lost_files import lost_files_notice
    from kobo.warehouse.lost_settings import lost_settings_notice
    from kobo.warehouse.snapshot import SnapshotDamaged
    from kobo.workspace import Workspace

    if not folder.exists():
        yield "workspace", NOTE, "There is none yet. Run `kobo import calls FILE`, or `kobo demo`."
        return
    try:
        session = Workspace(folder).session()
        notice = lost_settings_notice(folder, session.settings)
        yield _unless(not notice, "settings", NOTE, notice or "")
        notice = lost_files_notice(folder)
        yield _unless(not notice, "your files", NOTE, notice or "")
        yield _unless(
            verify(session.ledger).is_intact,
            "ledger",
            PROBLEM,
            "`kobo verify` names the damage. `kobo restore BACKUP` brings a backup back.",
        )
        yield _unless(
            shutil.disk_usage(folder.root).free > _LEAST_FREE_BYTES,
            "disk",
            PROBLEM,
            "Under 1 GB is free. Make room.",
        )
        refused = len(list(folder.inbox.glob("refused/**/*.reason.txt")))
        yield _unless(
            not refused,
            "inbox",
            NOTE,
            f"Files refused: {refused:,}. The reasons are in {folder.inbox / 'refused'}.",
        )
        yield from _models(session)
        yield from _own_files(folder)
        try:
            yield from _results(session)
        except SnapshotDamaged as damage:
            yield "results", PROBLEM, str(damage)
        yield from _workers(folder)
    except LedgerLost as loss:
        yield "ledger", PROBLEM, str(loss)
    except KoboError as error:
        yield "workspace", PROBLEM, str(error)


def _own_files(folder: "Folder") -> Iterator[Finding]:
    """What a user wrote cannot be rebuilt, so damage to it should be known before it is needed."""
    from kobo.agents.personas.loading import load_personas
    from kobo.evals.golden_cases import read_cases
    from kobo.importers.saved_mappings import load_mapping, mapping_names

    try:
        load_personas(folder)
        for name in mapping_names(folder):
            load_mapping(folder, name)
        for path in sorted(folder.root.glob("golden/*.jsonl")):
            if not read_cases(path):
                yield "own files", NOTE, f"{path} holds no case. If it had some, copy it out of a backup."
    except KoboError as error:
        yield "own files", PROBLEM, f"{str(error).rstrip('.')}. A backup may hold a sound copy."
    if folder.set_aside.exists():
        yield "set aside", NOTE, f"A recovery left files in {folder.set_aside}. Delete it when satisfied."


def _models(session: "Session") -> Iterator[Finding]:
    from huggingface_hub import try_to_load_from_cache

    from kobo.llm.budget import month_spending_usd

    gateway, memory = session.gateway("check"), session.settings.memory
    try:
        gateway.require_model()
        yield "model", OK, "It is set and priced. Its key has not been tried."
    except KoboError as error:
        yield "model", PROBLEM if gateway.has_model else NOTE, str(error)
    is_left = month_spending_usd(session.ledger) <= 0.8 * session.settings.models.month_budget_usd
    yield _unless(is_left, "budget", NOTE, "Over 80% of this month's is spent. See models.month_budget_usd.")
    if memory.embeddings == "local" and not Path(memory.embedding_model).is_dir():
        is_cached = isinstance(try_to_load_from_cache(memory.embedding_model, "onnx/model.onnx"), str)
        yield _unless(is_cached, "embedding model", NOTE, "It is downloaded at the first `kobo import docs`.")


def _results(session: "Session") -> Iterator[Finding]:
    if session.published is None:
        yield "results", NOTE, "There are none yet. Run `kobo refresh`."
        return
    snapshot = session.published.snapshot
    with session.ledger.read() as reader:
        is_fresh = not snapshot.is_behind(reader) and session.now() - snapshot.computed_at < _STALE
    yield _unless(
        is_fresh,
        "results",
        NOTE,
        f"They date from {snapshot.computed_at:%Y-%m-%d %H:%M} UTC. Run `kobo refresh`, or keep "
        "`kobo up` running.",
    )
    if len(ends := snapshot.table("market_regimes", ["expires_at"])["expires_at"]):
        yield _unless(
            ends.max() > session.now(),
            "market data",
            PROBLEM,
            "Today's regime is unknown. Set FRED_API_KEY, or run `kobo import market`.",
        )
    if "overdue_questions" in snapshot.files:
        overdue = len(snapshot.table("overdue_questions"))
        yield _unless(
            not overdue,
            "prices",
            PROBLEM,
            f"`kobo show overdue_questions` lists {overdue:,}. Import prices, or set market.price_source.",
        )


def _workers(folder: "Folder") -> Iterator[Finding]:
    from kobo.settings.workspace import team_settings
    from kobo_assets.runtime.broker import AGENTS_QUEUE, WAREHOUSE_QUEUE, celery_app, waiting_in

    if team_settings(folder).broker_url:
        try:
            waiting = {queue: waiting_in(folder, queue) for queue in (WAREHOUSE_QUEUE, AGENTS_QUEUE)}
        except KoboError as error:
            yield "broker", PROBLEM, str(error)
            return
        with celery_app(folder) as app:
            workers = app.control.inspect().active_queues() or {}
        served = {queue["name"] for queues in workers.values() for queue in queues}
        for queue, count in waiting.items():
            remedy = f"No worker takes it, and {count:,} runs wait. Start `kobo worker --queue {queue}`."
            yield _unless(queue in served, f"{queue} queue", PROBLEM, remedy)


def _machine() -> Iterator[Finding]:
    from kobo_assets.runtime.addresses import HOST, USUAL_PORTS

    yield _unless(
        os.environ.get("FRED_API_KEY"), "FRED key", NOTE, "Set FRED_API_KEY to fetch the market series."
    )
    yield _unless(shutil.which("bwrap"), "sandbox", NOTE, "Install bubblewrap to let agents run code.")
    for name, port in USUAL_PORTS.items():
        try:
            socket.create_server((HOST, port)).close()
            yield f"port {port}", OK, ""
        except OSError:
            yield (
                f"port {port}",
                NOTE,
                f"It is in use. Unless that is `kobo up`, {name} gets the next free one.",
            )


COMMANDS = [doctor]
