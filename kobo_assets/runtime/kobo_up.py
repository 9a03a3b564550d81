"""The servers that `kobo up` starts, watches and stops. To add a UI, add a `Server` and its usual port."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil
import yaml
from filelock import FileLock, Timeout

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.session import Session
from kobo.settings.workspace import dagster_home, team_settings, written_settings
from kobo.tracking.links import runs_link
from kobo.tracking.store import artifact_root, prepare_store, tracking_uri
from kobo_assets.jobs.schedules import job_schedules
from kobo_assets.layout import main_results_links
from kobo_assets.runtime import child_processes
from kobo_assets.runtime.addresses import HOST, USUAL_PORTS, address, address_of, remember_ports
from kobo_assets.runtime.broker import WAREHOUSE_QUEUE, count_waiting
from kobo_assets.runtime.dbt_manifest import parsed_manifest
from kobo_assets.runtime.environment import replaced_environment, server_environment
from kobo_assets.runtime.instance import LOCATION, open_instance
from kobo_assets.runtime.run_ownership import fail_abandoned_runs

_START_SECONDS = 300
_POLL_SECONDS = 0.2
_LOG_LINES_SHOWN = 8


@dataclass(frozen=True)
class Server:
    # The UI's name, which is also its key in USUAL_PORTS.
    name: str
    # A Python module and its arguments, to which --host and --port are added.
    command: Sequence[str]
    health_path: str
    environment: Mapping[str, str] = field(default_factory=dict)


def servers(folder: Folder) -> list[Server]:
    stores = [
        "--backend-store-uri",
        tracking_uri(folder),
        "--default-artifact-root",
        artifact_root(folder).as_uri(),
    ]
    return [
        Server(
            "Dagster",
            ["dagster", "dev", "--workspace", str(code_locations(folder)), "--log-level", "warning"],
            "/server_info",
        ),
        Server(
            "MLflow",
            ["mlflow", "server", *stores, "--no-serve-artifacts", "--workers", "1"],
            "/health",
            # Its pool of job workers takes gigabytes and outlives the server.
            {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        ),
        Server("Review", ["kobo.cli", "serve"], "/health"),
    ]


def serve(folder: Folder, say: Callable[[str], None], on_ready: Callable[[str, str], None]) -> None:
    """Run the servers until a signal arrives. `on_ready` is given each link to print, with its label."""
    # A bad cron line would otherwise show only as a code location that fails to load.
    job_schedules(written_settings(folder.create()).schedule)
    with _sole_server(folder), replaced_environment(os.environ | server_environment(folder)):
        say(f"Starting the UIs of the workspace {folder.name!r}...")
        _prepare(folder)
        with child_processes.ending_signals() as signals, ExitStack() as reservations:
            ports = {
                name: reservations.enter_context(child_processes.reserved_port(HOST, usual))
                for name, usual in USUAL_PORTS.items()
            }
            remember_ports(folder, ports)
            running: dict[str, psutil.Popen] = {}
            try:
                for server in servers(folder):
                    running[server.name] = _start(folder, server, ports[server.name])
                _watch(folder, running, ports, signals, say, on_ready)
            finally:
                # The terminal may be gone.
                with suppress(OSError):
                    say("Stopping...")
                child_processes.end(list(running.values()))
                with open_instance(folder) as instance:
                    fail_abandoned_runs(instance, folder)


@contextmanager
def _sole_server(folder: Folder) -> Iterator[None]:
    """Refuse a second `kobo up`, whose daemon would run every schedule and sensor twice."""
    lock = FileLock(folder.up_lock)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise KoboError(
            f"The workspace {folder.name!r} is being served already, at {address_of(folder, 'Dagster')}."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _prepare(folder: Folder) -> None:
    """Create the stores and the manifest once, before several processes can race to create them."""
    # Each of these raises a clear error if its server, PostgreSQL or the broker, cannot be reached.
    _ = Session(folder).ledger
    if team_settings(folder).broker_url:
        count_waiting(folder, WAREHOUSE_QUEUE)
    with ThreadPoolExecutor(1) as pool:
        parsing = pool.submit(parsed_manifest, folder)
        open_instance(folder).dispose()
        prepare_store(folder)
        parsing.result()


def _start(folder: Folder, server: Server, port: int) -> psutil.Popen:
    command = [sys.executable, "-P", "-m", *server.command, "--host", HOST, "--port", str(port)]
    # Not in the workspace's root, where the folders dagster/ and mlflow/ could be taken for packages.
    return child_processes.start(
        command, {**os.environ, **server.environment}, folder.cache, _log(folder, server.name)
    )


def _watch(
    folder: Folder,
    running: Mapping[str, psutil.Popen],
    ports: Mapping[str, int],
    signals: list[int],
    say: Callable[[str], None],
    on_ready: Callable[[str, str], None],
) -> None:
    """Announce each server once it answers, and return at a signal. A server that stops raises KoboError."""
    starting, deadline = servers(folder), time.monotonic() + _START_SECONDS
    while not signals:
        for name, process in running.items():
            if process.poll() is not None:
                raise KoboError(f"{name} stopped. {_end_of_log(folder, name)}")
        if starting and _answers(ports[starting[0].name], starting[0].health_path):
            name = starting.pop(0).name
            link = address(ports[name])
            on_ready(name, runs_link(folder, link) if name == "MLflow" else link)
            if not starting:
                for label, link in main_results_links(address(ports["Dagster"])).items():
                    on_ready(label, link)
                say(f"Files dropped in {folder.inbox} are imported. Press Ctrl-C to stop.")
        elif starting and time.monotonic() > deadline:
            raise KoboError(f"{starting[0].name} did not start. {_end_of_log(folder, starting[0].name)}")
        time.sleep(_POLL_SECONDS)


def _answers(port: int, path: str) -> bool:
    # http.client, because it takes no notice of a proxy in the environment.
    with closing(HTTPConnection(HOST, port, timeout=2)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False


def _end_of_log(folder: Folder, name: str) -> str:
    lines = _log(folder, name).read_text(encoding="utf-8", errors="replace").splitlines()
    return "\n".join([f"Its log, {_log(folder, name)}, ends:", *lines[-_LOG_LINES_SHOWN:]])


def _log(folder: Folder, name: str) -> Path:
    return folder.cache / "logs" / f"{name.lower()}.log"


def code_locations(folder: Folder) -> Path:
    """The path of the workspace.yaml that tells Dagster where the definitions are, written if need be."""
    path = dagster_home(folder) / "workspace.yaml"
    module = {"module_name": "kobo_assets.definitions", "location_name": LOCATION}
    usual = yaml.safe_dump({"load_from": [{"python_module": module}]}).encode()
    content = path.read_bytes() if path.exists() else b""
    # It is written only if it is missing or cut short, so that a user's own edits stay.
    if content != usual and usual.startswith(content):
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".draft").write_bytes(usual)
        path.with_suffix(".draft").replace(path)
    return path
