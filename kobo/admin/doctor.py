"""The checks of `kobo doctor`: what is missing or stale, each with its remedy.

No check here calls a model or a market service. Those that do are in `live_checks.py`.
"""

import os
import shutil
import socket
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import try_to_load_from_cache

from kobo import pipeline
from kobo.agents.personas.loading import load_personas
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.evals.golden_cases import read_cases
from kobo.importers.saved_mappings import load_mapping, mapping_names
from kobo.ledger.loss_detection import LedgerLost
from kobo.ledger.verify import verify
from kobo.llm.budget import month_spending_usd
from kobo.llm.routing import all_routes
from kobo.session import Session
from kobo.settings.workspace import team_settings
from kobo.warehouse.lost_files import lost_files_notice
from kobo.warehouse.lost_settings import lost_settings_notice
from kobo.warehouse.snapshot import SnapshotDamaged

OK, NOTE, PROBLEM = "ok", "note", "problem"
_STALE = timedelta(days=2)
_LEAST_FREE_BYTES = 2**30


class Finding(NamedTuple):
    check: str
    # OK, NOTE or PROBLEM.
    status: str
    remedy: str


def diagnose(session: Session) -> list[Finding]:
    """Check the workspace, which need not exist, and then the machine."""
    return [*_workspace(session), *_machine()]


def _unless(is_well: object, check: str, status: str, remedy: str) -> Finding:
    """An OK finding if all is well, and otherwise one with this status and remedy."""
    return Finding(check, OK, "") if is_well else Finding(check, status, remedy)


def _workspace(session: Session) -> Iterator[Finding]:
    folder = session.folder
    if not folder.exists():
        yield Finding("workspace", NOTE, "There is none yet. Run `kobo import calls FILE`, or `kobo demo`.")
        return
    try:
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
            yield Finding("results", PROBLEM, str(damage))
        yield from _workers(folder)
    except LedgerLost as loss:
        yield Finding("ledger", PROBLEM, str(loss))
    except KoboError as error:
        yield Finding("workspace", PROBLEM, str(error))


def _own_files(folder: Folder) -> Iterator[Finding]:
    """Check the files that a user wrote. They cannot be rebuilt, so damage should be found early."""

    try:
        load_personas(folder)
        for name in mapping_names(folder):
            load_mapping(folder, name)
        for path in sorted(folder.root.glob("golden/*.jsonl")):
            if not read_cases(path):
                yield Finding(
                    "own files", NOTE, f"{path} holds no case. If it had some, copy it out of a backup."
                )
    except KoboError as error:
        yield Finding("own files", PROBLEM, f"{str(error).rstrip('.')}. A backup may hold a sound copy.")
    if folder.set_aside.exists():
        yield Finding(
            "set aside", NOTE, f"A recovery left files in {folder.set_aside}. Delete it when satisfied."
        )


def _models(session: Session) -> Iterator[Finding]:
    gateway, memory = session.gateway("check"), session.settings.memory
    try:
        gateway.require_model()
        yield Finding("model", OK, "It is set and priced. `kobo doctor --live` tries it.")
    except KoboError as error:
        yield Finding("model", PROBLEM if gateway.has_model else NOTE, str(error))
    for route in all_routes(gateway.settings) if gateway.settings.enabled else ():
        if route.provider == "local" and route.missing_address:
            yield Finding(
                "local model", PROBLEM, "models.t4_model is set without models.t4_url, so it is not used."
            )
        elif gateway.settings.prices.get(route.model) == (0, 0) and not route.is_self_hosted:
            remedy = (
                f"{route.model} is priced at [0, 0], so no budget limits it. Unless it is free, remove that."
            )
            yield Finding("price", NOTE, remedy)
    is_left = month_spending_usd(session.ledger) <= 0.8 * session.settings.models.month_budget_usd
    yield _unless(is_left, "budget", NOTE, "Over 80% of this month's is spent. See models.month_budget_usd.")
    if memory.embeddings == "local" and not Path(memory.embedding_model).is_dir():
        is_cached = isinstance(try_to_load_from_cache(memory.embedding_model, "onnx/model.onnx"), str)
        yield _unless(is_cached, "embedding model", NOTE, "It is downloaded at the first `kobo import docs`.")


def _results(session: Session) -> Iterator[Finding]:
    if session.published is None:
        yield Finding("results", NOTE, "There are none yet. Run `kobo refresh`.")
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
            f"`kobo show overdue_questions` lists {overdue:,}, each with advice on what to do.",
        )


def _workers(folder: Folder) -> Iterator[Finding]:
    if not team_settings(folder).broker_url:
        return
    try:
        queues = pipeline.queue_statuses(folder)
    except KoboError as error:
        yield Finding("broker", PROBLEM, str(error))
        return
    for name, waiting_runs, has_worker in queues:
        remedy = f"No worker takes it, and {waiting_runs:,} runs wait. Start `kobo worker --queue {name}`."
        yield _unless(has_worker, f"{name} queue", PROBLEM, remedy)


def _machine() -> Iterator[Finding]:
    yield _unless(
        os.environ.get("FRED_API_KEY"), "FRED key", NOTE, "Set FRED_API_KEY to fetch the market series."
    )
    yield _unless(shutil.which("bwrap"), "sandbox", NOTE, "Install bubblewrap to let agents run code.")
    for name, (host, port) in pipeline.usual_ui_ports().items():
        try:
            socket.create_server((host, port)).close()
            yield Finding(f"port {port}", OK, "")
        except OSError:
            yield Finding(
                f"port {port}",
                NOTE,
                f"It is in use. Unless that is `kobo up`, {name} gets the next free one.",
            )
