"""Sending one request to Claude, an OpenAI-compatible server or a local adapter. The gateway retries."""

import base64
import json
import math
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from importlib import import_module
from typing import Any, Literal

from kobo.base.errors import KoboError
from kobo.base.garbage_collection import collector_paused

# The SDKs' first import is not safe to race.
_OPENING = threading.Lock()
KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY", "local": "KOBO_T4_API_KEY"}
_KEY_REJECTED = (401, 403)
_STATUS_HINTS = {
    400: "the request or the account was refused",
    404: "no such model or address",
    429: "rate limited",
    529: "overloaded",
}


@dataclass(frozen=True)
class Route:
    """A model and the provider that serves it."""

    provider: Literal["anthropic", "openai", "local", "adapter"]
    model: str
    # The server's address, which is empty for the SDK's default. For an adapter it is the adapter's folder.
    url: str = ""


@dataclass(frozen=True)
class Request:
    system: str
    prompt: str
    schema: dict[str, Any]
    max_tokens: int
    png: bytes | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    stop: Literal["done", "refusal", "cut_off"]
    # None if the server reports no token usage.
    input_tokens: int | None
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    token_probability: float | None = None


class CallFailed(Exception):
    """A request that got no reply. The message never quotes the provider, so it holds no key or prompt."""

    def __init__(
        self,
        message: str,
        *,
        is_transient: bool,
        http_status: int | None = None,
        retry_after: float | None = None,
        may_be_billed: bool = False,
    ) -> None:
        super().__init__(message)
        self.is_transient, self.http_status = is_transient, http_status
        self.retry_after, self.may_be_billed = retry_after, may_be_billed

    @property
    def is_key_rejected(self) -> bool:
        return self.http_status in _KEY_REJECTED


def connect(route: Route) -> Any:
    with _OPENING, collector_paused():
        return _client(
            route.provider,
            route.url,
            os.environ.get(KEY_VARIABLES[route.provider], "").strip(),
            os.environ.get(f"{route.provider.upper()}_BASE_URL"),
        )


@cache
def _client(provider: str, url: str, key: str, url_in_environment: str | None) -> Any:
    if provider == "anthropic":
        from anthropic import Anthropic

        return Anthropic(api_key=key, base_url=url or url_in_environment, max_retries=0).messages
    from openai import OpenAI

    # A local server wants no key, but the SDK insists on one.
    return OpenAI(api_key=key or "none", base_url=url or url_in_environment, max_retries=0).chat.completions


def send(route: Route, request: Request, timeout_seconds: float, wants_logprobs: bool) -> Reply:
    if route.provider == "adapter":
        return _ask_adapter(route, request)
    client = connect(route)
    try:
        if route.provider == "anthropic":
            return _ask_claude(client, route.model, request, timeout_seconds)
        return _ask_openai(client, route, request, timeout_seconds, wants_logprobs)
    except Exception as error:
        raise _failure(route, error) from None


def _ask_adapter(route: Route, request: Request) -> Reply:
    """Ask a local LoRA adapter, and put its text in the reply's one field.

    The adapter was trained on plain text, so it gets the instruction and the text without JSON or a schema.
    """
    from kobo.llm.local_model import open_local_model

    asked = "\n\n".join([request.system.partition("\n\n")[0], *map(str, json.loads(request.prompt).values())])
    try:
        text, confidence = open_local_model(route.model, route.url).write(
            [{"role": "user", "content": asked}], min(request.max_tokens, len(asked) // 2)
        )
    except KoboError as error:
        raise CallFailed(str(error), is_transient=False) from None
    if confidence is not None and confidence < 0.5:
        raise CallFailed("its probe doubts its answer", is_transient=False)
    return Reply(json.dumps(dict.fromkeys(request.schema["properties"], text)), "done", 0)


def _ask_claude(messages: Any, model: str, request: Request, timeout_seconds: float) -> Reply:
    from anthropic import transform_schema

    content: list[dict[str, Any]] = [{"type": "text", "text": request.prompt}]
    if request.png:
        source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(request.png).decode()}
        content.insert(0, {"type": "image", "source": source})
    message = messages.create(
        model=model,
        max_tokens=request.max_tokens,
        system=[{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": content}],
        output_config={"format": {"type": "json_schema", "schema": transform_schema(request.schema)}},
        timeout=timeout_seconds,
    )
    usage, is_cut = message.usage, message.stop_reason in ("max_tokens", "model_context_window_exceeded")
    return Reply(
        "".join(block.text for block in message.content if block.type == "text"),
        "refusal" if message.stop_reason == "refusal" else "cut_off" if is_cut else "done",
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_read_input_tokens or 0,
        usage.cache_creation_input_tokens or 0,
    )


def _ask_openai(
    completions: Any, route: Route, request: Request, timeout_seconds: float, wants_logprobs: bool
) -> Reply:
    content: Any = request.prompt
    if request.png:
        image = {"url": f"data:image/png;base64,{base64.b64encode(request.png).decode()}"}
        content = [{"type": "text", "text": request.prompt}, {"type": "image_url", "image_url": image}]
    # OpenAI's newer models take only the new name, and some other servers only the old.
    limit = "max_tokens" if route.url and "openai.com" not in route.url else "max_completion_tokens"
    completion = completions.create(
        model=route.model,
        messages=[{"role": "system", "content": request.system}, {"role": "user", "content": content}],
        response_format={"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}},
        timeout=timeout_seconds,
        **{limit: request.max_tokens, **({"logprobs": True} if wants_logprobs else {})},
    )
    choice, usage = completion.choices[0], completion.usage
    logprobs = [token.logprob for token in (choice.logprobs and choice.logprobs.content) or []]
    is_refused = choice.message.refusal or choice.finish_reason == "content_filter"
    return Reply(
        choice.message.content or "",
        "refusal" if is_refused else "cut_off" if choice.finish_reason == "length" else "done",
        usage.prompt_tokens if usage else None,
        usage.completion_tokens if usage else 0,
        token_probability=sum(map(math.exp, logprobs)) / len(logprobs) if logprobs else None,
    )


def _failure(route: Route, error: Exception) -> CallFailed:
    """Translate an error of either SDK. Both use httpx2, and give their exceptions the same names."""
    from httpx2 import ConnectError

    sdk = import_module("anthropic" if route.provider == "anthropic" else "openai")
    if (status := getattr(error, "status_code", 0)) >= 400:
        hint = (
            f"check {KEY_VARIABLES[route.provider]}"
            if status in _KEY_REJECTED
            else _STATUS_HINTS.get(status, "server error")
        )
        return CallFailed(
            f"HTTP {status}: {hint}",
            is_transient=status in (408, 409, 429) or status >= 500,
            http_status=status,
            retry_after=_retry_after(error),
        )
    if isinstance(error, sdk.APITimeoutError):
        return CallFailed("timed out", is_transient=True, may_be_billed=True)
    if isinstance(error, sdk.APIConnectionError):
        was_sent = not isinstance(error.__cause__, ConnectError)
        return CallFailed("could not be reached", is_transient=True, may_be_billed=was_sent)
    return CallFailed(
        f"gave something that is not a reply ({type(error).__name__})", is_transient=True, may_be_billed=True
    )


def _retry_after(error: Any) -> float | None:
    value = error.response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(float(value), 0)
    with suppress(ValueError, TypeError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return None
