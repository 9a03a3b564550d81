"""dagster-dbt's resource, without the seconds that it spends before each command."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import dagster as dg
from dagster_dbt import DbtCliInvocation, DbtCliResource
from packaging.version import Version

from kobo.base.folder import Folder
from kobo_assets.runtime.dbt_manifest import DBT_COMMAND, PROJECT, dbt_target
from kobo_assets.runtime.environment import dbt_environment, replaced_environment


class DbtResource(DbtCliResource):
    """Runs the dbt project on a workspace's warehouse."""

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
        arguments = ["build", "--no-write-json", "--no-use-colors", "--log-level-file=info"]
        with replaced_environment(dbt_environment(folder)):
            return self.cli(arguments, context=context, target_path=dbt_target(folder), raise_on_error=False)

    @property
    def _cli_version(self) -> Version:
        # `dbt --version` asks the network for newer releases.
        return Version(version("dbt-core"))

    def _initialize_dbt_core_adapter(self, args: Sequence[str]) -> Any:
        # The adapter serves only to fetch metadata, which is read from the warehouse afterwards.
        return None
