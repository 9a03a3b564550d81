"""Turning an SDK's error into a cause in KOBO's own words.

A provider's message may quote the prompt or the key, so it is searched for known causes and never repeated.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib import import_module
from typing import Any

from kobo.llm.providers.route import KEY_VARIABLES, Route

_NO_CREDIT_CODE = re.compile(r"insufficient_quota|billing_|spend_limit_reached")
_NO_CREDIT_MESSAGE = re.compile(r"credit balance is too low|exceeded your current quota|api usage limits")
_TOO_LONG = re.compile(r"prompt is too long|context[ _](length|size|window)")
# Anthropic starts a message with the path of the parameter. Other servers name it somewhere in the text.
_LEADING_PATH = re.compile(r"(model|system|messages|output_config|max_tokens)(\.[\w$]+){0,6}(?=:)")
_PARAMETER = re.compile(
    r"\b(logprobs|reasoning_effort|effort|max_completion_tokens|max_tokens|response_format|json_schema"
    r"|output_config|cache_control|image_url|strict)\b"
)
_STATUS_HINTS = {
    404: "no such model or address",
    413: "the request is too large",
    429: "rate limited",
    529: "overloaded",
}


@dataclass(eq=False)
class CallFailed(Exception):
    """A request that got no reply."""

    problem: str
    # Whether the same request may succeed in a moment.
    is_transient: bool = False
    # Whether every request on this route will fail until a person acts.
    is_lasting: bool = False
    is_key_rejected: bool = False
    may_be_billed: bool = False
    # Nothing is wrong: an adapter is meant to pass on what it is unsure of.
    is_by_design: bool = False
    retry_after: float | None = None
    # The parameter of the request that the server refused.
    parameter: str = ""

    def __str__(self) -> str:
        return self.problem


def failure_of(route: Route, error: Exception) -> CallFailed:
    """Translate an error of either SDK. Both use httpx2, and give their exceptions the same names."""
    from httpx2 import ConnectError

    sdk = import_module("anthropic" if route.provider == "anthropic" else "openai")
    if isinstance(error, sdk.APIStatusError):
        return _refusal(route, error)
    if isinstance(error, sdk.APITimeoutError):
        return CallFailed("timed out", is_transient=True, may_be_billed=True)
    if isinstance(error, sdk.APIConnectionError):
        was_sent = not isinstance(error.__cause__, ConnectError)
        return CallFailed("could not be reached", is_transient=True, may_be_billed=was_sent)
    return CallFailed(
        f"gave something that is not a reply ({type(error).__name__})", is_transient=True, may_be_billed=True
    )


def _refusal(route: Route, error: Any) -> CallFailed:
    status, said = error.status_code, _error_object(error.body)
    message = str(said.get("message")).lower()
    codes = " ".join(str(said.get(name)) for name in ("type", "code", "error_code", "details"))
    if (
        status == 402
        or _NO_CREDIT_CODE.search(codes)
        or (status == 400 and _NO_CREDIT_MESSAGE.search(message))
    ):
        return CallFailed(
            f"HTTP {status}: the account has no credit. Add some, or raise its spending limit",
            is_lasting=True,
        )
    # OpenAI's o-series models refuse token probabilities with a 403, though the key is good.
    if status in (400, 422) or (status == 403 and "logprobs" in message):
        return _bad_request(status, _parameter(said.get("param"), message, route.key), message)
    if status in (401, 403):
        hint = f"check {KEY_VARIABLES[route.provider]}"
        return CallFailed(f"HTTP {status}: {hint}", is_lasting=True, is_key_rejected=True)
    hint = _STATUS_HINTS.get(status, "server error" if status >= 500 else "the request was refused")
    return CallFailed(
        f"HTTP {status}: {hint}",
        is_transient=status in (408, 409, 429) or status >= 500,
        retry_after=_retry_after(error),
    )


def _bad_request(status: int, parameter: str, message: str) -> CallFailed:
    if _TOO_LONG.search(message):
        return CallFailed(
            f"HTTP {status}: the messages and max_tokens do not fit the model's context. Give its server a "
            "longer one, or lower memory.budget_tokens",
            parameter="max_tokens",
        )
    if parameter:
        return CallFailed(f"HTTP {status}: the parameter `{parameter}` was refused", parameter=parameter)
    if "retention" in message:
        return CallFailed(
            f"HTTP {status}: the account's data retention does not allow it. Choose another model"
        )
    return CallFailed(f"HTTP {status}: the request was refused, and the server named no parameter")


def _error_object(body: object) -> dict[str, Any]:
    """OpenAI's SDK unwraps the body's `error`, Anthropic's does not, and some servers send only a text."""
    inner = body.get("error", body) if isinstance(body, dict) else body
    return inner if isinstance(inner, dict) else {"message": inner}


def _parameter(stated: object, message: str, key: str) -> str:
    if (
        isinstance(stated, str)
        and re.fullmatch(r"[a-z_]{1,30}([.\[][\w$\]]{1,30}){0,6}", stated)
        and stated != key
    ):
        return stated
    found = _LEADING_PATH.match(message) or _PARAMETER.search(message)
    return found[0] if found else ""


def _retry_after(error: Any) -> float | None:
    value = error.response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(float(value), 0)
    with suppress(ValueError, TypeError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return None
