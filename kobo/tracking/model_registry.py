"""Mirroring the ledger's champions and challengers in MLflow's model registry."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from kobo.base.folder import Folder
from kobo.serving.settings_in_force import CHALLENGER, CHAMPION, ModelVersion, Standing
from kobo.settings import Settings
from kobo.tracking.statuses import UNDONE, UNDONE_HISTORY, history_of, in_force
from kobo.tracking.store import artifact_root, open_client

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities.model_registry import ModelVersion as RegistryVersion

_LEDGER_VERSION = "ledger_version"
_ABOUT = "A mirror of the ledger. Moving an alias here changes nothing: use `kobo tune` and `kobo rollback`."


def mirror_registry(
    folder: Folder,
    standings: Mapping[str, Standing],
    written: Settings,
    statuses: Mapping[tuple[str, int], str],
) -> None:
    """Add the versions that the registry lacks, and set every alias and status. A user's own models stay."""
    client = open_client(folder)
    mirrored = [each for each in client.search_model_versions() if _LEDGER_VERSION in each.tags]
    # A model can be in the registry alone, if all that the ledger had of it was undone.
    for model in dict.fromkeys([*standings, *(each.name for each in mirrored)]):
        standing = standings.get(model, Standing())
        found = client.search_registered_models(f"name = '{model}'")
        registered = found[0] if found else client.create_registered_model(model)
        about = f"In force now: {in_force(model, standing, written)}. {_ABOUT}"
        if registered.description != about:
            client.update_registered_model(model, about)
        own = [each for each in mirrored if each.name == model]
        numbers = _mirror_versions(folder, standing, own, statuses)
        for alias, holder in ((CHAMPION, standing.champion), (CHALLENGER, standing.challenger)):
            if holder and str(registered.aliases.get(alias)) != numbers[holder.version]:
                client.set_registered_model_alias(model, alias, numbers[holder.version])
            elif not holder and alias in registered.aliases:
                client.delete_registered_model_alias(model, alias)


def _mirror_versions(
    folder: Folder,
    standing: Standing,
    mirrored: "Sequence[RegistryVersion]",
    statuses: Mapping[tuple[str, int], str],
) -> dict[int, str]:
    """Bring one model's versions up to date. Returns the registry's number for each of the ledger's."""
    client, numbers = open_client(folder), {}
    # The run is part of the key, since a ledger restored from an older backup gives out a number again.
    unclaimed = {(each.tags[_LEDGER_VERSION], each.run_id): each for each in mirrored}
    for number, version in standing.versions.items():
        entry = unclaimed.pop((str(number), version.run_id), None)
        if entry is None:
            tags = {name: str(value) for name, value in {_LEDGER_VERSION: number, **version.values}.items()}
            entry = client.create_model_version(
                version.model, _write_artifact(folder, version), version.run_id, tags
            )
        numbers[number] = str(entry.version)
        _show_status(client, entry, statuses[version.model, number], history_of(version, standing))
    for entry in unclaimed.values():
        _show_status(client, entry, UNDONE, UNDONE_HISTORY)
    return numbers


def _show_status(client: "MlflowClient", entry: "RegistryVersion", status: str, history: str) -> None:
    if entry.tags.get("status") != status:
        client.set_model_version_tag(entry.name, entry.version, "status", status)
    if entry.description != (description := f"{status}. {history}"):
        client.update_model_version(entry.name, entry.version, description)


def _write_artifact(folder: Folder, version: ModelVersion) -> str:
    """Write the version's settings as its artifact, and return the artifact's URI."""
    path = artifact_root(folder) / "models" / version.model / f"{version.version}-{version.run_id}"
    path.mkdir(parents=True, exist_ok=True)
    (path / "settings.json").write_text(json.dumps(version.values, indent=1), encoding="utf-8")
    return path.as_uri()
