"""The addresses of a workspace's UIs, saved so that other processes can link to them."""

import json
from collections.abc import Mapping
from pathlib import Path

from kobo.base.folder import Folder

HOST = "127.0.0.1"
USUAL_PORTS = {"Dagster": 3000, "MLflow": 5000, "Review": 8000}


def address(port: int) -> str:
    return f"http://{HOST}:{port}"


def address_of(folder: Folder, name: str) -> str:
    """The address at which `kobo up` last served this UI, or else its usual one."""
    try:
        return address(json.loads(_ports_file(folder).read_text(encoding="utf-8"))[name])
    except (OSError, ValueError, KeyError):
        return address(USUAL_PORTS[name])


def remember_ports(folder: Folder, ports: Mapping[str, int]) -> None:
    folder.cache.mkdir(exist_ok=True)
    _ports_file(folder).write_text(json.dumps(ports), encoding="utf-8")


def _ports_file(folder: Folder) -> Path:
    return folder.cache / "ports.json"
