"""Parsing and compiling the dbt project, once for each version of it, into the workspace's cache."""

import hashlib
import logging
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

import orjson
from filelock import FileLock

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.warehouse.compiled_models import CompiledNode, nodes_in_order
from kobo_assets import dbt_project
from kobo_assets.runtime.environment import dbt_environment

log = logging.getLogger("kobo.waiting")
PROJECT = Path(dbt_project.__file__).parent
# This interpreter's dbt, whatever is on PATH. It lives for seconds, so collecting garbage only slows it.
_DBT = "import atexit, gc; gc.disable(); atexit.register(gc.freeze); from dbt.cli.main import cli; cli()"
DBT_COMMAND = [sys.executable, "-P", "-c", _DBT]


def dbt_target(folder: Folder) -> Path:
    """The folder in which dbt keeps the manifest, its partial parse, the compiled SQL and its log."""
    return folder.cache / "dbt" / _project_version()


@cache
def _project_version() -> str:
    digest = hashlib.sha256(f"{version('dbt-core')} {version('dbt-duckdb')}".encode())
    for path in sorted(PROJECT.rglob("*")):
        if path.suffix in (".sql", ".yml"):
            digest.update(path.relative_to(PROJECT).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def parsed_manifest(folder: Folder) -> Path:
    """The path of dbt's manifest. The project is parsed first if the cache has no sound one."""
    target = dbt_target(folder)
    manifest = target / "parsed.json"
    if not _is_readable(manifest):
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not _is_readable(manifest):
                _run_dbt("parse", target, dbt_environment(folder))
                # Renamed last, so that nobody reads half of it and no later dbt command rewrites it.
                (target / "manifest.json").replace(manifest)
    return manifest


def compiled_nodes(folder: Folder) -> list[CompiledNode]:
    """The SQL of every model and test. It is compiled first if the cache has no sound copy."""
    target = dbt_target(folder).with_suffix(".compiled")
    manifest = target / "compiled.json"
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not _is_readable(manifest):
            # Compiling opens the database, so it gets an empty one of the same name.
            scratch = {"KOBO_WAREHOUSE": str(target / folder.warehouse_file.name)}
            _run_dbt("compile", target, dbt_environment(folder) | scratch)
            (target / "manifest.json").replace(manifest)
    return nodes_in_order(orjson.loads(manifest.read_bytes()))


def compiled_models(folder: Folder) -> list[CompiledNode]:
    """The SQL of the models alone, as serving needs it. Only a workspace that never refreshed compiles it."""
    if not _is_readable(kept := _models_file(folder)):
        log.info("Compiling the grading rules, which this workspace does once...")
        _keep(kept, compiled_nodes(folder))
    return [CompiledNode(**each) for each in orjson.loads(kept.read_bytes())["models"]]


def keep_built_models(folder: Folder, manifest: Mapping[str, Any]) -> None:
    """Keep for serving the SQL that `dbt build` has just compiled, if that was of every model."""
    written = dbt_target(folder) / "compiled" / manifest["metadata"]["project_name"]
    with suppress(FileNotFoundError):
        models = {
            name: node | {"compiled_code": (written / node["original_file_path"]).read_text(encoding="utf-8")}
            for name, node in manifest["nodes"].items()
            if node["resource_type"] == "model"
        }
        _keep(_models_file(folder), nodes_in_order({"nodes": models}))


def _models_file(folder: Folder) -> Path:
    return dbt_target(folder).with_suffix(".models.json")


def _keep(path: Path, nodes: list[CompiledNode]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid4().hex}")
    draft.write_bytes(orjson.dumps({"models": [node for node in nodes if node.kind != "test"]}))
    draft.replace(path)


def _is_readable(manifest: Path) -> bool:
    try:
        return isinstance(orjson.loads(manifest.read_bytes()), dict)
    except (FileNotFoundError, ValueError):
        return False


def _run_dbt(command: str, target: Path, environment: dict[str, str]) -> None:
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    places = {"project-dir": PROJECT, "profiles-dir": PROJECT, "target-path": target, "log-path": target}
    result = subprocess.run(
        [*DBT_COMMAND, command, "--quiet", "--no-use-colors", *(f"--{n}={p}" for n, p in places.items())],
        env=environment,
        cwd=PROJECT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise KoboError(f"dbt could not {command} its project:\n{(result.stdout + result.stderr).strip()}")
