"""Reading a model's reply as a typed value. What cannot be read for certain is rejected, never guessed."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

_MAX_OBJECTS_TRIED = 200
# Where an object may start, and the marks that open models put around their thinking.
_THINKING = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_MARK = re.compile(
    rf"\{{|(?P<opens><{_THINKING}>|\[think\]|◁think▷|<\|channel\|?>(?:analysis|thought))"
    rf"|(?P<closes></{_THINKING}>|\[/think\]|◁/think▷|<\|channel\|>final|<channel\|>)",
    re.IGNORECASE,
)


class ReplyModel(BaseModel):
    """What a model is asked to return. Further fields are ignored."""

    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True)


ReplyType = TypeVar("ReplyType", bound=ReplyModel)


class Unreadable(ValueError):
    pass


def brief(characters: int, default: Any = ...) -> Any:
    """Declare a text field with a maximum length. A server may enforce it, but a longer reply is accepted."""
    return Field(default, json_schema_extra={"maxLength": characters})


def few(items: int) -> Any:
    """Declare a list field with a maximum length. A server may enforce it, but a longer reply is accepted."""
    return Field(default_factory=list, json_schema_extra={"maxItems": items})


def schema_of(shape: type[ReplyModel], choices: Mapping[str, list[str]]) -> dict[str, Any]:
    """Return a reply's JSON schema with every field required, since small models skip optional ones."""
    schema = shape.model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part.pop("description", None)
        part.update(required=list(part["properties"]), additionalProperties=False)
        for each in part["properties"].values():
            each.pop("default", None)
            each.pop("title", None)
    for name, values in choices.items():
        schema["properties"][name] = {"type": "string", "enum": values}
    return schema


def read_reply(
    text: str, shape: type[ReplyType], choices: Mapping[str, list[str]] | None = None
) -> ReplyType:
    """Parse the JSON object in a reply, which may have code fences, prose or thinking around it.

    `choices` lists the values allowed in some fields.
    """
    found, problem = [], "it holds no whole JSON object"
    for fields in _objects(text):
        try:
            chosen = {
                name: _chosen(name, fields.get(name), values) for name, values in (choices or {}).items()
            }
            if not fields.keys() & shape.model_fields.keys():
                raise Unreadable("it has none of the fields asked for")
            found.append(shape.model_validate(fields | chosen))
        except ValidationError as error:
            problem = "; ".join(
                ": ".join(
                    filter(None, [".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")])
                )
                for each in error.errors()[:3]
            )
        except Unreadable as error:
            problem = str(error)
    if not found:
        raise Unreadable(problem)
    decisive = set(choices or shape.model_fields)
    if any(each.model_dump(include=decisive) != found[-1].model_dump(include=decisive) for each in found):
        raise Unreadable("it gives two different answers")
    return found[-1]


def _objects(text: str) -> list[dict[str, Any]]:
    """The JSON objects in a text, less the drafts in a model's thinking. A tag in a string is only text."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_folded)
    objects: list[dict[str, Any]] = []
    end, tries, is_thinking, ambiguity = 0, 0, False, None
    for mark in _MARK.finditer(text):
        if mark.start() < end:
            continue
        if mark["closes"] and not is_thinking:
            # The opening tag was in the server's prompt template, so all up to here was thinking.
            objects, tries, ambiguity = [], 0, None
        elif mark["opens"] or mark["closes"]:
            is_thinking = bool(mark["opens"])
        elif not is_thinking and (tries := tries + 1) <= _MAX_OBJECTS_TRIED:
            try:
                value, end = decoder.raw_decode(text, mark.start())
            except Unreadable as error:
                ambiguity = error
            except (ValueError, RecursionError):
                continue
            else:
                objects.append(value)
    if ambiguity:
        raise ambiguity
    return objects


def _folded(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name.strip().lower(), value) != value:
            raise Unreadable(f"it gives two values for {name[:40]!r}")
    return fields


def _chosen(name: str, given: object, values: list[str]) -> str:
    word = str(given).strip().casefold() if isinstance(given, str | int) else None
    for candidate in (word, word and word.strip("().*")):
        if matching := [value for value in values if value.casefold() == candidate]:
            return matching[0]
    raise Unreadable(f"{name} is not one of the choices")
