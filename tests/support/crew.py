"""A workspace in team mode, with Dagster's daemon and real workers, and a stand-in for Claude."""

import os
import sys
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import psutil
from office import Office
from storage import new_database

from kobo import Workspace
from kobo.ledger.store import open_ledger
from kobo_assets.runtime import child_processes
from kobo_assets.runtime.environment import replaced_environment, server_environment
from kobo_assets.runtime.instance import open_instance
from kobo_assets.runtime.kobo_up import code_locations


class Crew(Office, AbstractContextManager):
    def __init__(self, home, servers, *settings):
        super().__init__(home)
        self.configure("schedule.sensor_seconds = 5", "schedule.retry_seconds = 1", *settings)
        self.folder.cache.mkdir()
        self.run("move", "--database", new_database(servers, home), "--broker", servers.broker_url)
        self.ledger, self._started = open_ledger(self.folder), []
        self.workspace = Workspace.open()
        self._environment = os.environ | server_environment(self.folder)
        with replaced_environment(self._environment):
            self.instance = open_instance(self.folder)

    def __exit__(self, *_):
        child_processes.end(self._started)
        self.instance.dispose()
        self.server.close()

    def start_daemon(self):
        daemon = Path(sys.executable).with_name("dagster-daemon")
        self._start(daemon, "run", "--workspace", str(code_locations(self.folder)))
        self.wait_for(self.instance.get_daemon_heartbeats)

    def start_workers(self, *queues):
        """One for each queue named."""
        ready = self.logs().count(" ready.")
        workers = [
            self._start(sys.executable, "-m", "kobo.cli", "worker", "--queue", each) for each in queues
        ]
        self.wait_for(lambda: self.logs().count(" ready.") == ready + len(queues))
        return workers

    def kill(self, worker):
        for process in (worker, *worker.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        worker.wait()

    def ask(self, *questions):
        path = self.folder.cache / "questions.csv"
        path.write_text("question,options,convene\n" + "".join(f"{each},yes|no,true\n" for each in questions))
        self.run("import", "questions", path)

    def rows(self, kind):
        """What each stored row is about, so that a doubled one shows."""
        with self.ledger.read() as reader:
            return sorted(row.subject for row in reader.every_row() if row.kind == kind)

    def logs(self):
        return "\n".join(path.read_text() for path in sorted(self.folder.cache.glob("process-*.log")))

    def wait_for(self, condition, seconds=240):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self.logs()[-6000:]
            time.sleep(0.25)

    def _start(self, *command):
        log = self.folder.cache / f"process-{len(self._started)}.log"
        self._started.append(child_processes.start(command, self._environment, self.folder.cache, log))
        return self._started[-1]
