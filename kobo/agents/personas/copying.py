"""Copying a built-in persona into a workspace, where it can be edited."""

from pathlib import Path

from kobo.agents.personas.loading import BUILT_IN
from kobo.base.errors import unknown_name
from kobo.base.folder import Folder


def copy_persona(folder: Folder, name: str) -> Path:
    """Return the path of the workspace's copy. A copy that is there already is left as it is."""
    sources = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    if name not in sources:
        raise unknown_name("built-in persona", name, sources)
    folder.create().personas.mkdir(exist_ok=True)
    if not (target := folder.personas / f"{name}.yaml").exists():
        target.write_bytes(sources[name].read_bytes())
    return target
