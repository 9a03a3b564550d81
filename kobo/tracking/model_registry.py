"""Mirroring the ledger's champions and challengers in MLflow's model registry."""

import json
from collections.abc import Mapping

from filelock import FileLock

from kobo.base.folder import Folder
from kobo.serving.settings_in_force import CHALLENGER, CHAMPION, ModelVersion, Standing
from kobo.tracking.store import artifact_root, open_client

_LEDGER_VERSION = "ledger_version"
_ABOUT = "A mirror of the ledger. Moving an alias here changes nothing: use `kobo tune` and `kobo rollback`."


def mirror_standings(folder: Folder, standings: Mapping[str, Standing]) -> None:
    """Add the versions that the registry lacks and set its aliases, which also repairs a lost store."""
    client = open_client(folder)
    with FileLock(folder.mlflow_home / "registry.lock"):
        registered = {each.name for each in client.search_registered_models()}
        mirrored = {
            (each.name, each.tags.get(_LEDGER_VERSION)): each.version
            for each in client.search_model_versions()
        }
        for model, standing in standings.items():
            if model not in registered:
                client.create_registered_model(model, description=_ABOUT)
            for version in standing.versions.values():
                if (key := (model, str(version.version))) not in mirrored:
                    tags = {
                        _LEDGER_VERSION: key[1],
                        **{name: str(value) for name, value in version.values.items()},
                    }
                    mirrored[key] = client.create_model_version(
                        model, _write_artifact(folder, version), version.run_id, tags
                    ).version
            aliases = client.get_registered_model(model).aliases
            for alias, holder in ((CHAMPION, standing.champion), (CHALLENGER, standing.challenger)):
                if holder:
                    client.set_registered_model_alias(model, alias, mirrored[model, str(holder.version)])
                elif alias in aliases:
                    client.delete_registered_model_alias(model, alias)


def _write_artifact(folder: Folder, version: ModelVersion) -> str:
    """Write the version's settings as its artifact, and return the artifact's URI."""
    path = artifact_root(folder) / "models" / version.model / str(version.version)
    path.mkdir(parents=True, exist_ok=True)
    (path / "settings.json").write_text(json.dumps(version.values, indent=1), encoding="utf-8")
    return path.as_uri()
