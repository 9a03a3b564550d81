"""An MCP tool's result as the text that an agent reads."""

import base64
import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp.types import BlobResourceContents, CallToolResult, ContentBlock, TextResourceContents


def result_text(result: "CallToolResult") -> str:
    """Return every part of a result. One that is not text is named, so that the agent knows of it."""
    parts = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not _is_repeated(result.structured_content, parts):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(filter(None, parts)) or "[The tool returned nothing.]"


def _block_text(block: "ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource":
        return _resource_text(block.resource)
    if block.type == "resource_link":
        return f"[Link to {block.title or block.name}: {block.uri}] {block.description or ''}".rstrip()
    return f"[An {block.type} part ({block.mime_type}), which is not text.]"


def _resource_text(resource: "TextResourceContents | BlobResourceContents") -> str:
    if hasattr(resource, "text"):
        return f"[{resource.uri}]\n{resource.text}"
    kind = resource.mime_type or "binary"
    if kind.startswith("text/") or kind.partition(";")[0].endswith(("json", "xml", "yaml")):
        with suppress(ValueError):
            return f"[{resource.uri}]\n{base64.b64decode(resource.blob).decode()}"
    return f"[{resource.uri} ({kind}), which is not text.]"


def _is_repeated(structured: Any, parts: list[str]) -> bool:
    """Whether the text says it already, as the protocol asks of servers for the sake of older clients."""
    # The Python SDK wraps what is not an object in "result", and sends a list as one part for each item.
    if isinstance(structured, dict) and list(structured) == ["result"]:
        structured = structured["result"]
    return bool(parts) and any(
        structured == said or structured in said for said in (parts, list(map(_parsed, parts)))
    )


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
