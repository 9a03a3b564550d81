"""Sending one request to Claude, an OpenAI-compatible server or a local adapter. The gateway retries."""

from kobo.llm.providers.adapter import ask_adapter
from kobo.llm.providers.claude import ask_claude
from kobo.llm.providers.clients import connect
from kobo.llm.providers.failures import CallFailed, failure_of
from kobo.llm.providers.messages import Reply, Request
from kobo.llm.providers.openai_compatible import ask_openai
from kobo.llm.providers.route import Route


def send(route: Route, request: Request, timeout_seconds: float) -> Reply:
    """Return the model's reply, or raise `CallFailed`."""
    if route.provider == "adapter":
        return ask_adapter(route, request)
    if route.missing_address:
        raise CallFailed(route.missing_address)
    client, ask = connect(route), ask_claude if route.provider == "anthropic" else ask_openai
    try:
        return ask(client, route, request, timeout_seconds)
    except Exception as error:
        raise failure_of(route, error) from None
