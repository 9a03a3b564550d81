"""The dbt models, which join calls to their outcomes and grade them. Their tests are asset checks."""

import importlib
import io
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DbtCliInvocation, dbt_assets

from kobo.results.table import Highlights
from kobo.tracking.store import warm_up
from kobo.warehouse.passed_checks import PassedChecks
from kobo_assets.assets.table_assets import CADENCE_TAG, PUBLISHED_TAG
from kobo_assets.metadata import table_metadata
from kobo_assets.resources.dbt import DbtResource
from kobo_assets.resources.warehouse import WarehouseResource
from kobo_assets.runtime.dbt_manifest import keep_built_models


class _Translator(DagsterDbtTranslator):
    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        return dg.AssetKey(dbt_resource_props["name"])

    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str:
        return "grading" if "marts" in dbt_resource_props["fqn"] else "dbt_steps"

    def get_description(self, dbt_resource_props: Mapping[str, Any]) -> str:
        # The default adds the model's SQL, which pushes its columns off the screen.
        return (
            f"{dbt_resource_props['description']}\n\nIts SQL is `{dbt_resource_props['original_file_path']}`."
        )

    def get_asset_check_spec(
        self, asset_spec: dg.AssetSpec, manifest: Mapping[str, Any], unique_id: str, project: Any
    ) -> dg.AssetCheckSpec | None:
        spec, test = (
            super().get_asset_check_spec(asset_spec, manifest, unique_id, project),
            manifest["nodes"][unique_id],
        )
        given = test.get("test_metadata", {}).get("kwargs", {})
        if "columns" in given:
            rule = f"no two rows have the same {', '.join(given['columns'])}"
        else:
            rule = f"every row has `{given['condition']}`" if given else test["name"].replace("_", " ")
        return spec and spec._replace(description=f"Nothing is published unless {rule}.")

    def get_tags(self, dbt_resource_props: Mapping[str, Any]) -> dict[str, str]:
        return {CADENCE_TAG: "daily"} | ({PUBLISHED_TAG: ""} if "marts" in dbt_resource_props["fqn"] else {})


def dbt_models(manifest: Path) -> dg.AssetsDefinition:
    @dbt_assets(manifest=manifest, name="dbt_models", dagster_dbt_translator=_Translator())
    def models(context: dg.AssetExecutionContext, dbt: DbtResource, warehouse: WarehouseResource) -> Iterator:
        selected = context.selected_asset_keys
        reads = {parent for key in selected for parent in context.assets_def.asset_deps[key]} - selected
        with warehouse.connect() as store:
            passed = PassedChecks(store, warehouse.settings)
            passed.require(key.path[-1] for key in reads)
            passed.clear(key.path[-1] for key in selected)
        invocation = dbt.start_build(context, warehouse.folder)
        try:
            # Load MLflow and matplotlib while dbt runs, since this process would otherwise only wait.
            importlib.import_module("matplotlib.figure")
            warm_up(warehouse.folder)
            with redirect_stdout(io.StringIO()) as output:
                events = list(invocation.stream())
        finally:
            invocation.process.kill()
            invocation.process.wait()
        context.log.info(output.getvalue())
        warehouse.keep_open_if_small()
        yield from _mark_models_and_describe(context, warehouse, invocation, events)
        if not invocation.is_successful():
            raise dg.Failure(
                str(invocation.get_error()).rpartition("Errors parsed from dbt logs:")[2].strip()
            )
        keep_built_models(warehouse.folder, invocation.manifest)

    return models


def _mark_models_and_describe(
    context: dg.AssetExecutionContext,
    warehouse: WarehouseResource,
    invocation: DbtCliInvocation,
    events: list[Any],
) -> list[Any]:
    """Mark the models whose blocking tests all passed, and add a preview to each model's output event."""
    results = {
        dg.AssetCheckKey(event.asset_key, event.check_name): event.passed
        for event in events
        if isinstance(event, dg.AssetCheckResult) and event.asset_key and event.check_name
    }
    # This includes tests outside the run's selection, so a model whose tests did not run is not marked.
    specs = context.assets_def.node_check_specs_by_output_name.values()
    unmet = [spec.key for spec in specs if spec.blocking and not results.get(spec.key)]
    with warehouse.connect() as store:
        passed = PassedChecks(store, warehouse.settings)
        # Tests can be run alone, on a model that was marked before.
        passed.clear(check.asset_key.path[-1] for check in unmet if check in results)
        if invocation.is_successful():
            checked = context.selected_asset_keys - {check.asset_key for check in unmet}
            passed.set(key.path[-1] for key in checked)
        nodes = {node["name"]: node for node in invocation.manifest["nodes"].values()}

        def described(model: dg.Output) -> dg.Output:
            highlights = Highlights(**nodes[model.output_name]["config"]["meta"].get("highlights", {}))
            shown = table_metadata(store, model.output_name, highlights, warehouse.settings)
            return model.with_metadata({**model.metadata, **shown})

        return [described(event) if isinstance(event, dg.Output) else event for event in events]
