"""`make team`: PostgreSQL, Redis and two workers on this machine, until Ctrl-C."""

import argparse
import os
import shlex
import sys
import time
from pathlib import Path

from servers import running_servers

from kobo.admin.move_to_postgres import move_workspace
from kobo.base.errors import KoboError
from kobo.base.folder import find_folder
from kobo.settings.workspace import team_settings
from kobo_assets.runtime import child_processes

KOBO = [sys.executable, "-m", "kobo.cli"]
WORKERS = (["--queue=warehouse", "--queue=agents"], ["--queue=agents"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The servers' folder. It holds the ledger, so keep it.")
    parser.add_argument("--workspace", default="team")
    parser.add_argument("--ports", type=int, nargs=2, default=(54329, 63799), metavar=("POSTGRES", "REDIS"))
    given = parser.parse_args()
    data, folder = given.data.absolute(), find_folder(given.workspace)
    with child_processes.ending_signals() as signals, running_servers(data, *given.ports) as servers:
        variables = servers.environment | {"KOBO_WORKSPACE": folder.name}
        (data / "env").write_text(
            "".join(f"export {name}={shlex.quote(each)}\n" for name, each in variables.items())
        )
        os.environ.update(variables)
        if folder.ledger_file.exists() or team_settings(folder).database_url != servers.database_url():
            try:
                move_workspace(folder, servers.database_url(), servers.broker_url, _say)
            except KoboError as error:
                _say(f"Error: {error}")
                sys.exit(2)
        workers = [
            child_processes.start([*KOBO, "worker", *queues], os.environ, data, data / f"worker-{number}.log")
            for number, queues in enumerate(WORKERS, 1)
        ]
        print(f"PostgreSQL, Redis and two workers serve {folder.name!r}. Ctrl-C stops them.")
        print(f"Their data and logs are in {data}.")
        print(f"In another terminal: . {shlex.quote(str(data / 'env'))} && kobo up", flush=True)
        try:
            while not signals:
                if any(worker.poll() is not None for worker in workers):
                    sys.exit(f"A worker stopped. See its log in {data}.")
                time.sleep(0.2)
        finally:
            child_processes.end(workers)
    print("Stopped.")


def _say(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    main()
