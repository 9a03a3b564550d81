"""Where workspaces live, which one is meant, and what its folder holds."""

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
_OWN_FILES = (
    "*.py",
    "blind_key.jsonl",
    "mappings/*",
    "personas/*",
    "golden/*",
    "adapters/*/*",
    "simulated/start.json",
)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")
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
    """One workspace on disk."""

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
    def seen_file(self) -> Path:
        """The id and hash of the newest entry written, by which a ledger that has lost it is known."""
        return self.root / "last-entry.json"

    @property
    def moved_ledger_file(self) -> Path:
        """The ledger as it was when it moved to PostgreSQL."""
        return self.root / "ledger-before-move.sqlite"

    @property
    def warehouse_file(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def warehouse_lock_file(self) -> Path:
        return self.root / "warehouse.lock"

    @property
    def team_marker(self) -> Path:
        """Says that the ledger is in PostgreSQL, and at which URL, even if the settings are lost."""
        return self.root / "ledger-is-in-postgresql"

    @property
    def up_lock(self) -> Path:
        """Held for as long as `kobo up` runs."""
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
        """The files that the demo wrote and imported."""
        return self.root / "simulated"

    @property
    def cache(self) -> Path:
        """Whatever the libraries want to keep. Safe to delete."""
        return self.root / "cache"

    @property
    def set_aside(self) -> Path:
        """What a recovery took out of use. KOBO never reads it again."""
        return self.root / "set-aside"

    def new_aside(self) -> Path:
        """A place for one recovery's files, which is made when the first is moved there."""
        return self.set_aside / f"{system_clock():%Y%m%d-%H%M%S-%f}"

    def move_aside(self, aside: Path, *paths: Path) -> None:
        for path in filter(Path.exists, paths):
            target = aside / path.relative_to(self.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)

    def own_files(self) -> list[Path]:
        """Beside the ledger and the settings, what nothing can rebuild."""
        return [path for pattern in _OWN_FILES for path in sorted(self.root.glob(pattern)) if path.is_file()]

    def exists(self) -> bool:
        """A workspace that has lost its ledger and its settings is still one."""
        signs = (self.settings_file, self.ledger_file, self.seen_file, self.team_marker, self.warehouse_file)
        return any(path.exists() for path in signs)

    def create(self) -> "Folder":
        try:
            self.inbox.mkdir(parents=True, exist_ok=True)
            # Asked in this order, since a new workspace gets its settings first.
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
        return self.seen_file.exists() or self.warehouse_file.exists()


def kobo_home() -> Path:
    chosen = os.environ.get("KOBO_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("kobo", appauthor=False)


def workspace_names() -> list[str]:
    home = kobo_home()
    return sorted(path.name for path in home.iterdir() if Folder(path).exists()) if home.is_dir() else []


def find_folder(name: str | None = None, *, is_for_writing: bool = False) -> Folder:
    """The workspace that is meant, whether or not it exists yet."""
    name = name or os.environ.get("KOBO_WORKSPACE") or _implied_name(is_for_writing)
    if not _NAME.fullmatch(name):
        raise KoboError(f"{name!r} cannot name a workspace. Use letters, digits, '-', '_' and '.'.")
    return Folder(kobo_home() / name)


def existing_folder(name: str | None = None) -> Folder:
    folder = find_folder(name)
    if folder.exists():
        return folder
    if names := workspace_names():
        raise unknown_name("workspace", folder.name, names)
    raise KoboError("There is no workspace yet. Run `kobo import calls FILE`, or `kobo demo` to look around.")


def _implied_name(is_for_writing: bool) -> str:
    names = workspace_names()
    # Real records must never land among simulated ones unasked.
    candidates = [name for name in names if name != DEMO] if is_for_writing else names
    if not candidates or DEFAULT in candidates:
        return DEFAULT
    real = [name for name in candidates if name != DEMO] or candidates
    if len(real) == 1:
        return real[0]
    if is_for_writing:
        return DEFAULT
    raise KoboError(f"Choose a workspace with -w NAME or KOBO_WORKSPACE: {', '.join(names)}.")
