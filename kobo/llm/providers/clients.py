"""Opening the SDKs' clients, once for each address and key."""

import threading
from functools import cache
from typing import Any

from kobo.base.garbage_collection import collector_paused
from kobo.llm.providers.route import Route, host_of, is_this_machine

# The SDKs' first import is not safe to race.
_OPENING = threading.Lock()


def connect(route: Route) -> Any:
    with _OPENING, collector_paused():
        return _client(route.provider, route.address, route.key)


def openai_client(address: str, key: str, **options: Any) -> Any:
    from openai import DefaultHttpxClient, OpenAI

    if is_this_machine(host := host_of(address)):
        # HTTP_PROXY would otherwise carry text for a local server off the machine.
        options["http_client"] = DefaultHttpxClient(
            mounts={f"all://[{host}]" if ":" in host else f"all://{host}": None}
        )
    # A local server wants no key, but the SDK insists on one.
    return OpenAI(api_key=key or "none", base_url=address or None, **options)


@cache
def _client(provider: str, address: str, key: str) -> Any:
    if provider == "anthropic":
        from anthropic import Anthropic

        return Anthropic(api_key=key, base_url=address or None, max_retries=0).messages
    return openai_client(address, key, max_retries=0).chat.completions
