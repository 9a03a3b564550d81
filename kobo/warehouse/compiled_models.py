"""Running dbt's compiled SQL straight in DuckDB, which takes a fraction of the time that dbt does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kobo.warehouse.store import Warehouse


@dataclass(frozen=True)
class CompiledNode:
    """A dbt model or data test. Its SQL expects a database that is named `warehouse`."""

    name: str
    # view, table, incremental or test.
    kind: str
    sql: str
    sources: Sequence[str]


def nodes_in_order(manifest: Mapping[str, Any]) -> list[CompiledNode]:
    """The nodes of a manifest that `dbt compile` wrote, each after those that it reads."""
    nodes = manifest["nodes"]
    order = TopologicalSorter({name: node["depends_on"]["nodes"] for name, node in nodes.items()})
    return [
        CompiledNode(
            node["name"],
            node["config"]["materialized"],
            node["compiled_code"],
            [table for _, table in node["sources"]],
        )
        for node in (nodes[name] for name in order.static_order() if name in nodes)
    ]


def build_whole(warehouse: "Warehouse", model: CompiledNode) -> None:
    kind = "view" if model.kind == "view" else "table"
    warehouse.connection.execute(f"create or replace {kind} {model.name} as {model.sql}")
