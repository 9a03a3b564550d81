"""Prints every public name of the installed KOBO, as YAML. Its argument is that version's reference.md.

To pin a release, run `python tests/support/public_surface.py docs/reference.md` with an empty KOBO_HOME, and
save the output in tests/released/.
"""

import ast
import asyncio
import inspect
import logging
import re
import sys
import typing
from pathlib import Path
from types import UnionType

import click
import yaml
from fastapi.testclient import TestClient

import kobo
import kobo.workspace
from kobo.cli import main
from kobo.mcp.server import build_server
from kobo.scoring import shapley_values
from kobo.settings import Settings
from kobo.web.app import build_app


def commands(command, path):
    names, arguments = [], 0
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            arguments += 1
            spellings = [f"argument {arguments}"]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
        names += spellings + [f"{spellings[-1]}={each}" for each in getattr(parameter.type, "choices", ())]
    found = {path: names}
    for name, subcommand in getattr(command, "commands", {}).items():
        found |= commands(subcommand, f"{path} {name}")
    return found


def parameters(function):
    """Each is written as `2:name=default`, with no place if it can be given only by name."""
    listed = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return [
        (f"{place}:" if each.kind is each.POSITIONAL_OR_KEYWORD else "")
        + ("**" if each.kind is each.VAR_KEYWORD else "")
        + each.name
        + ("" if each.default is each.empty else f"={getattr(each.default, '__name__', repr(each.default))}")
        for place, each in enumerate(listed, 1)
    ]


def attributes_of_result(method):
    # The module imports its result types only for type checkers.
    namespace = dict(vars(kobo.workspace))
    for block in ast.parse(inspect.getsource(kobo.workspace)).body:
        if isinstance(block, ast.If):
            exec(compile(ast.Module(block.body, []), "workspace", "exec"), namespace)
    result = typing.get_type_hints(method, namespace)["return"]
    # Of several types, the first is the one that was released first.
    result = typing.get_args(result)[0] if isinstance(result, UnionType) else result
    items = [item for base in getattr(result, "__orig_bases__", ()) for item in typing.get_args(base)]
    classes = [base for each in (result, *items) for base in each.__mro__]
    return {name for each in classes for name in (*vars(each), *inspect.get_annotations(each))}


def python_names(reference):
    found = {"kobo": sorted(kobo.__all__), "kobo.scoring.shapley_values": parameters(shapley_values)}
    for name in filter(lambda name: not name.startswith("_"), vars(kobo.Workspace)):
        method = getattr(kobo.Workspace, name)
        if row := re.search(rf"^\| .*`(Workspace\.)?{name}\(.*", reference, re.MULTILINE):
            promised = re.findall(r"`\.(\w+)`", row[0])
            present = [f".{each}" for each in promised if each in attributes_of_result(method)]
            found[f"Workspace.{name}"] = parameters(method) + present
    return found


def settings():
    found = {}
    for name in Settings().flattened():
        section, _, key = name.partition(".")
        found.setdefault(section, []).append(key)
    return found


def routes(workspace):
    schema, found = build_app(workspace, lambda request, respond: respond(request)).openapi(), {}
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            names = [each["name"] for each in operation.get("parameters", ()) if each["in"] != "path"]
            for content in operation.get("requestBody", {}).get("content", {}).values():
                if reference := content["schema"].get("$ref"):
                    names += schema["components"]["schemas"][reference.rpartition("/")[2]]["properties"]
            found[f"{method.upper()} {re.sub(r'{.*?}', '{}', path)}"] = names
    return found


def api_operations(workspace, candidates):
    """One route serves them all, so each is known by answering an empty request with anything but 404."""
    client = TestClient(build_app(workspace, lambda request, respond: respond(request)))
    return [name for name in candidates if client.post(f"/api/{name}").status_code != 404]


def mcp_tools(workspace):
    tools = asyncio.run(build_server(workspace).list_tools())
    return {tool.name: list(tool.input_schema["properties"]) for tool in tools}


def dagster_names():
    from kobo_assets.definitions import defs

    repository = defs.get_repository_def()
    return {
        "assets": sorted(key.to_user_string() for key in repository.asset_graph.get_all_asset_keys()),
        "jobs": sorted(name for name in repository.job_names if not name.startswith("__")),
        "schedules": sorted(each.name for each in repository.schedule_defs),
        "sensors": sorted(each.name for each in repository.sensor_defs),
    }


if __name__ == "__main__":
    logging.disable(logging.INFO)
    workspace = kobo.Workspace.open()
    workspace.record_question("a question, so that the workspace exists")
    surface = {
        "commands": commands(main, "kobo"),
        "python": python_names(Path(sys.argv[1]).read_text(encoding="utf-8")),
        "settings": settings(),
        "routes": routes(workspace) | {"POST /api/{}": api_operations(workspace, mcp_tools(workspace))},
        "mcp tools": mcp_tools(workspace),
        "dagster": dagster_names(),
    }
    print(yaml.safe_dump(surface, default_flow_style=None, width=110), end="")
