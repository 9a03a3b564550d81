"""The resource that runs dbt, without the network request and the set-up that dagster-dbt adds."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import dagster as dg
from dagster_dbt import DbtCliInvocation, DbtCliResource
from dagster_dbt.asset_utils import get_manifest_and_translator_from_dbt_assets
from packaging.version import Version

from kobo.base.folder import Folder
from kobo_assets.runtime.dbt_manifest import DBT_COMMAND, PROJECT, dbt_target
from kobo_assets.runtime.environment import dbt_environment, replaced_environment
from kobo_assets.runtime.waiting_dbt import BUILD, take_waiting_dbt


class DbtResource(DbtCliResource):
    """Runs the dbt project on a workspace's warehouse.

    It overrides two private members of `DbtCliResource`, which has no setting for either. pyproject.toml
    therefore bounds dagster-dbt's version, and a test checks that both are still the ones it calls.
    """

    @classmethod
    def of_project(cls) -> "DbtResource":
        program, *arguments = DBT_COMMAND
        return cls(
            project_dir=str(PROJECT),
            profiles_dir=str(PROJECT),
            global_config_flags=arguments,
            dbt_executable=program,
        )

    def start_build(self, context: dg.AssetExecutionContext, folder: Folder) -> DbtCliInvocation:
        """Start building and testing the selected models. The caller holds the warehouse lock."""
        if not context.is_subset and (process := take_waiting_dbt(folder)):
            manifest, translator, _ = get_manifest_and_translator_from_dbt_assets([context.assets_def])
            return DbtCliInvocation(
                process,
                manifest,
                translator,
                PROJECT,
                dbt_target(folder),
                False,
                self._cli_version,
                context=context,
            )
        with replaced_environment(dbt_environment(folder)):
            return self.cli(BUILD, context=context, target_path=dbt_target(folder), raise_on_error=False)

    @property
    def _cli_version(self) -> Version:
        # The original runs `dbt --version`, which asks PyPI for newer releases.
        return Version(version("dbt-core"))

    def _initialize_dbt_core_adapter(self, args: Sequence[str]) -> Any:
        # The original loads dbt into this process, only to fetch metadata that KOBO reads from the warehouse.
        return None
