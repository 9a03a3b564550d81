"""PostgreSQL and Redis on loopback, for `make team`, the tests and the benchmark."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

HOST = "127.0.0.1"
_START_SECONDS = 60


@dataclass(frozen=True)
class Servers:
    database_port: int
    broker_port: int
    password: str

    def database_url(self, database: str = "postgres") -> str:
        return f"postgresql://kobo@{HOST}:{self.database_port}/{database}"

    @property
    def broker_url(self) -> str:
        return f"redis://{HOST}:{self.broker_port}/0"

    @property
    def environment(self) -> dict[str, str]:
        return {"PGPASSWORD": self.password, "KOBO_BROKER_PASSWORD": self.password}


@contextmanager
def throwaway_servers() -> Iterator[Servers]:
    with socket.create_server((HOST, 0)) as one, socket.create_server((HOST, 0)) as other:
        ports = one.getsockname()[1], other.getsockname()[1]
    with TemporaryDirectory(prefix="kobo-servers-") as data, running_servers(Path(data), *ports) as servers:
        yield servers


@contextmanager
def running_servers(data: Path, database_port: int, broker_port: int) -> Iterator[Servers]:
    """Run both servers. Their data and their password are kept in `data`, which only its owner can read."""
    for port in (database_port, broker_port):
        try:
            socket.create_server((HOST, port)).close()
        except OSError:
            raise SystemExit(f"Port {port} is in use.") from None
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (password_file := data / "password").exists():
        password_file.write_text(secrets.token_hex(16))
    servers, as_owner = Servers(database_port, broker_port, password_file.read_text()), _owner(data)
    if not (data / "postgres").exists():
        created = ["--username=kobo", f"--pwfile={password_file}", "--auth=scram-sha-256", "--encoding=UTF8"]
        command = [_program("initdb"), *created, "--locale=C", "postgres"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **as_owner)
    # In a file, since a command line is there for anyone to read.
    (data / "redis.conf").write_text(f"bind {HOST}\nport {broker_port}\nrequirepass {servers.password}\n")
    postgres = [_program("postgres"), "-D", "postgres", "-h", HOST, "-p", str(database_port), "-k", ""]
    ready = [_program("pg_isready"), "--quiet", "-h", HOST, "-p", str(database_port)]
    with ExitStack() as running, (data / "servers.log").open("ab") as log:
        processes = []
        for command in ([_program("redis-server"), "redis.conf"], postgres):
            processes.append(
                subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **as_owner)
            )
            running.callback(_stop, processes[-1])
        deadline = time.monotonic() + _START_SECONDS
        while subprocess.run(ready).returncode:
            if time.monotonic() > deadline or any(each.poll() is not None for each in processes):
                raise SystemExit(f"The servers did not start:\n{Path(log.name).read_text()[-2000:]}")
            time.sleep(0.1)
        yield servers


def _program(name: str) -> str:
    places = [Path(os.environ.get("KOBO_SERVERS", "")) / "bin"] if "KOBO_SERVERS" in os.environ else []
    found = shutil.which(name, path=os.pathsep.join([*map(str, places), os.environ["PATH"]]))
    if found is None:
        raise SystemExit(f"{name} is not in $KOBO_SERVERS/bin or on the PATH. `make servers` installs it.")
    return found


def _owner(data: Path) -> dict[str, Any]:
    """The `subprocess` arguments that run a server as `nobody` for root, since PostgreSQL refuses root."""
    if os.geteuid():
        return {"cwd": data}
    nobody = pwd.getpwnam("nobody")
    os.chown(data, nobody.pw_uid, nobody.pw_gid)
    os.chown(data / "password", nobody.pw_uid, nobody.pw_gid)
    return {"cwd": data, "user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _stop(process: subprocess.Popen[bytes]) -> None:
    # On SIGTERM, PostgreSQL would wait for its clients to leave.
    process.send_signal(signal.SIGINT)
    process.wait()
