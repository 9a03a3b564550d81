"""The API's OpenAPI document, made from the operations' signatures and docstrings."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

_ERRORS = {
    "400": "The request has a mistake.",
    "401": "A token is needed.",
    "403": "The token does not allow this.",
}
_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
_TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false"}


def openapi_document(
    operations: Sequence[Callable[..., Any]], open_to_agents: Collection[str]
) -> dict[str, Any]:
    schemas: dict[str, Any] = {"Error": _ERROR}
    responses = {"200": _json({"type": "object"}) | {"description": "The result."}} | {
        status: _json({"$ref": "#/components/schemas/Error"}) | {"description": meaning}
        for status, meaning in _ERRORS.items()
    }
    paths: dict[str, Any] = {}
    for operation in operations:
        name, signature = operation.__name__, TypeAdapter[Any](operation)  # type: ignore[arg-type]
        arguments = signature.json_schema(ref_template="#/components/schemas/{model}")
        schemas |= arguments.pop("$defs", {})
        paths[f"/api/{name}"] = {
            "post": {
                "operationId": name,
                "description": inspect.getdoc(operation),
                "requestBody": _json(arguments) | {"required": True},
                "responses": responses,
                "security": [{"people": []}, *([{"agents": []}] if name in open_to_agents else [])],
            }
        }
    tokens = {"people": "KOBO_TOKEN", "agents": "KOBO_API_TOKEN"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "KOBO", "version": version("kobo-assets")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                name: {"type": "http", "scheme": "bearer", "description": variable}
                for name, variable in tokens.items()
            },
        },
    }


def _json(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def type_in_words(schema: Mapping[str, Any]) -> str:
    """What a JSON schema allows, for the API's page."""
    if "anyOf" in schema:
        return " or ".join(type_in_words(each) for each in schema["anyOf"] if each.get("type") != "null")
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return " or ".join(f'"{each}"' for each in choices)
    if "$ref" in schema:
        return "calls, each an object with an agent and its position"
    if schema["type"] == "array":
        return f"list of {type_in_words(schema['items'])}"
    if schema["type"] == "object":
        return f"object of {type_in_words(schema['additionalProperties'])} by name"
    return _TYPES.get(schema["type"], schema["type"])
