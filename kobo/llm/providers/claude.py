"""Asking Claude, through Anthropic's Messages API."""

import re
from textwrap import shorten
from typing import Any

from kobo.llm.providers.messages import CUT_OFF, Reply, Request, Stop, Usage, unfinished
from kobo.llm.providers.route import Route

_TAKES_NO_EFFORT = re.compile(r"claude-(3|haiku-4|sonnet-4-5)")


def ask_claude(messages: Any, route: Route, request: Request, timeout_seconds: float) -> Reply:
    from anthropic import transform_schema

    content: list[dict[str, Any]] = [{"type": "text", "text": request.prompt}]
    if request.png:
        source = {"type": "base64", "media_type": "image/png", "data": request.png_base64}
        content.insert(0, {"type": "image", "source": source})
    output: dict[str, Any] = {"format": {"type": "json_schema", "schema": transform_schema(request.schema)}}
    if request.effort and not _TAKES_NO_EFFORT.match(route.model):
        output["effort"] = request.effort
    message = messages.create(
        model=route.model,
        max_tokens=request.max_tokens,
        system=[{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": content}],
        output_config=output,
        timeout=timeout_seconds,
    )
    usage = message.usage
    return Reply(
        "".join(block.text for block in message.content if block.type == "text"),
        _stop(message),
        Usage(
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_input_tokens or 0,
            usage.cache_creation_input_tokens or 0,
        ),
    )


def _stop(message: Any) -> Stop | None:
    if message.stop_reason in ("end_turn", "stop_sequence"):
        return None
    if message.stop_reason in ("max_tokens", "model_context_window_exceeded"):
        return CUT_OFF
    if message.stop_reason != "refusal":
        return unfinished(message.stop_reason)
    details = message.stop_details
    why = shorten(": ".join(filter(None, (details.category, details.explanation))), 400) if details else ""
    return Stop("refusal", f"the model refused ({why})" if why else "the model refused")
