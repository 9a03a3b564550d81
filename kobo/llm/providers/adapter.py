"""Asking a LoRA adapter that runs in this process."""

import json

from kobo.base.errors import KoboError
from kobo.llm.providers.failures import CallFailed
from kobo.llm.providers.messages import Reply, Request, Usage
from kobo.llm.providers.route import Route


def ask_adapter(route: Route, request: Request) -> Reply:
    """Ask the adapter, and put its text in the reply's one field.

    It was trained on plain text, so it gets the instruction and the text without JSON or a schema.
    """
    from kobo.llm.local_model import open_local_model

    asked = "\n\n".join([request.system.partition("\n\n")[0], *map(str, json.loads(request.prompt).values())])
    try:
        text, confidence = open_local_model(route.model, route.url).write(
            [{"role": "user", "content": asked}], min(request.max_tokens, len(asked) // 2)
        )
    except KoboError as error:
        raise CallFailed(str(error)) from None
    if confidence is not None and confidence < 0.5:
        raise CallFailed("its probe doubts its answer", is_by_design=True)
    return Reply(json.dumps(dict.fromkeys(request.schema["properties"], text)), None, Usage())
