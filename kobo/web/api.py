"""The remote operations as `POST /api/NAME`, with their arguments as a JSON object, and their description."""

import json
from functools import cache
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response
from pydantic import ValidationError, validate_call

from kobo.api_operations import Operations
from kobo.base.errors import KoboError, unknown_name
from kobo.settings import describe_problems
from kobo.web.openapi import openapi_document, type_in_words
from kobo.web.site import Site


def api_router(site: Site) -> APIRouter:
    router = APIRouter()
    for_people, for_agents = (
        {each.__name__: validate_call(each) for each in Operations(site.workspace, is_trusted).all}
        for is_trusted in (True, False)
    )
    document = cache(lambda: openapi_document(Operations(site.workspace, is_trusted=True).all, for_agents))

    @router.get("/api")
    def api_page(request: Request) -> Response:
        return site.page(
            request, "api", document=document(), type_in_words=type_in_words, base=request.base_url
        )

    @router.get("/openapi.json")
    @router.get("/api/openapi.json")
    def openapi() -> Response:
        return JSONResponse(document())

    @router.post("/api/{name}")
    async def call(name: str, request: Request) -> JSONResponse:
        operations = for_agents if getattr(request.state, "is_agent", False) else for_people
        if name not in for_people:
            return JSONResponse({"error": str(unknown_name("operation", name, operations))}, 404)
        if name not in operations:
            return JSONResponse({"error": f"{name} needs the token for people, and not the agents'."}, 403)
        arguments = _arguments(await request.body())
        try:
            return JSONResponse(await run_in_threadpool(lambda: operations[name](**arguments)))
        except ValidationError as error:
            raise KoboError(describe_problems(error)) from None

    return router


def _arguments(body: bytes) -> dict[str, Any]:
    try:
        arguments = json.loads(body)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise KoboError("The body must be a JSON object, even if it is only {}.")
    return arguments
