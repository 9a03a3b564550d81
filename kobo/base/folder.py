"""Finding a workspace's folder, and the paths of the files in it."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from kobo.base.clock import system_clock
from kobo.base.errors import KoboError, unknown_name

log = logging.getLogger("kobo")

DEFAULT = "default"
DEMO = "demo"
_IRREPLACEABLE_FILES = (
    "*.py",
    "blind_key.jsonl",
    "mappings/*",
    "personas/*",
    "golden/*",
    "adapters/*/*",
    "simulated/start.json",
)
_VALID_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")
STARTER_SETTINGS = """\
# This workspace's settings. `kobo settings` lists every one with its current value.
# Secrets never go here: KOBO reads them from the environment.

# [credibility]
# half_life_days = 365

# [schedule]
# time_zone = "America/New_York"
"""


@dataclass(frozen=True)
class Folder:
    """The folder of one workspace, which need not exist yet."""

    root: Path

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def settings_file(self) -> Path:
        return self.root / "kobo.toml"

    @property
    def ledger_file(self) -> Path:
        return self.root / "ledger.sqlite"

    @property
    def last_entry_file(self) -> Path:
        """Holds the id and hash of the newest audit entry, so that a ledger which lacks it is noticed."""
        return self.root / "last-entry.json"

    @property
    def moved_ledger_file(self) -> Path:
        """The SQLite ledger that was left behind when the records moved to PostgreSQL."""
        return self.root / "ledger-before-move.sqlite"

    @property
    def warehouse_file(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def warehouse_lock_file(self) -> Path:
        return self.root / "warehouse.lock"

    @property
    def team_marker(self) -> Path:
        """Holds the URL of a ledger in PostgreSQL, so that it can be found even if kobo.toml is lost."""
        return self.root / "ledger-is-in-postgresql"

    @property
    def up_lock(self) -> Path:
        """The lock file that `kobo up` holds for as long as it runs."""
        return self.root / "up.lock"

    @property
    def snapshots(self) -> Path:
        return self.root / "snapshot"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def mappings(self) -> Path:
        return self.root / "mappings"

    @property
    def index(self) -> Path:
        return self.root / "index"

    @property
    def personas(self) -> Path:
        return self.root / "personas"

    @property
    def exports(self) -> Path:
        return self.root / "exports"

    @property
    def mlflow_home(self) -> Path:
        return self.root / "mlflow"

    @property
    def simulated(self) -> Path:
        """Holds the files that the demo generated and imported."""
        return self.root / "simulated"

    @property
    def cache(self) -> Path:
        """Holds files that KOBO and its libraries can make again. It is safe to delete."""
        return self.root / "cache"

    @property
    def set_aside(self) -> Path:
        """Holds the files that a recovery took out of use. KOBO never reads them again."""
        return self.root / "set-aside"

    def new_aside(self) -> Path:
        """Return a new path under `set_aside` for one recovery's files. `move_aside` creates it."""
        return self.set_aside / f"{system_clock():%Y%m%d-%H%M%S-%f}"

    def move_aside(self, aside: Path, *paths: Path) -> None:
        """Move those of `paths` that exist into `aside`, keeping their paths relative to the workspace."""
        for path in filter(Path.exists, paths):
            target = aside / path.relative_to(self.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)

    def irreplaceable_files(self) -> list[Path]:
        """List the files that cannot be rebuilt, apart from the ledger and kobo.toml."""
        return [
            path
            for pattern in _IRREPLACEABLE_FILES
            for path in sorted(self.root.glob(pattern))
            if path.is_file()
        ]

    def exists(self) -> bool:
        """Whether there is a workspace here, even one that has lost its ledger and its settings."""
        signs = (
            self.settings_file,
            self.ledger_file,
            self.last_entry_file,
            self.team_marker,
            self.warehouse_file,
        )
        return any(path.exists() for path in signs)

    def create(self) -> "Folder":
        """Create the folder, its inbox and a starter kobo.toml, wherever they are missing."""
        try:
            self.inbox.mkdir(parents=True, exist_ok=True)
            # Check for use before checking for kobo.toml. A new workspace gets kobo.toml first, so one that
            # another process is creating never seems to have lost it.
            was_used = self.has_been_used()
            if not self.settings_file.exists():
                self.settings_file.write_text(STARTER_SETTINGS, encoding="utf-8")
                if was_used:
                    log.warning(
                        f"{self.settings_file} was missing, so every setting is at its default. "
                        "Write yours there again, or copy the file out of a backup."
                    )
        except OSError as error:
            raise KoboError(f"Cannot create the workspace {self.root}: {error.strerror}.") from None
        return self

    def has_been_used(self) -> bool:
        """Whether anything was ever written to the ledger, or a refresh was ever run."""
        return self.last_entry_file.exists() or self.warehouse_file.exists()


def kobo_home() -> Path:
    """Return the folder that holds all workspaces: KOBO_HOME, or else the user's data directory."""
    chosen = os.environ.get("KOBO_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("kobo", appauthor=False)


def workspace_names() -> list[str]:
    home = kobo_home()
    return sorted(path.name for path in home.iterdir() if Folder(path).exists()) if home.is_dir() else []


def find_folder(name: str | None = None, *, is_for_writing: bool = False) -> Folder:
    """Return the folder of the workspace with this name, whether or not it exists yet.

    With no name, KOBO_WORKSPACE is used. Failing that, the name is chosen from the workspaces that exist.
    """
    name = name or os.environ.get("KOBO_WORKSPACE") or _implied_name(is_for_writing)
    if not _VALID_NAME.fullmatch(name):
        raise KoboError(f"{name!r} cannot name a workspace. Use letters, digits, '-', '_' and '.'.")
    return Folder(kobo_home() / name)


def existing_folder(name: str | None = None) -> Folder:
    """Like `find_folder`, but raise KoboError if the workspace does not exist."""
    folder = find_folder(name)
    if folder.exists():
        return folder
    if names := workspace_names():
        raise unknown_name("workspace", folder.name, names)
    raise KoboError("There is no workspace yet. Run `kobo import calls FILE`, or `kobo demo` to look around.")


def _implied_name(is_for_writing: bool) -> str:
    """Choose a workspace when none is named: `default` if it exists, or else the only one there is."""
    names = workspace_names()
    # Never choose the demo for writing, or real records would be mixed with simulated ones.
    candidates = [name for name in names if name != DEMO] if is_for_writing else names
    if not candidates or DEFAULT in candidates:
        return DEFAULT
    real = [name for name in candidates if name != DEMO] or candidates
    if len(real) == 1:
        return real[0]
    if is_for_writing:
        return DEFAULT
    raise KoboError(f"Choose a workspace with -w NAME or KOBO_WORKSPACE: {', '.join(names)}.")
