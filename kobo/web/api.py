"""The remote operations as `POST /api/NAME`, with their arguments as a JSON object."""

import json
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import ValidationError, validate_call

from kobo.api_operations import Operations
from kobo.base.errors import KoboError, unknown_name
from kobo.settings import describe_problems
from kobo.workspace import Workspace


def api_router(workspace: Workspace) -> APIRouter:
    router = APIRouter(prefix="/api")
    operations: dict[str, Any] = {each.__name__: validate_call(each) for each in Operations(workspace).all}  # type: ignore[call-overload]

    @router.post("/{name}")
    async def call(name: str, request: Request) -> JSONResponse:
        if name not in operations:
            return JSONResponse({"error": str(unknown_name("operation", name, operations))}, 404)
        try:
            arguments = json.loads(await request.body())
        except (ValueError, RecursionError):
            arguments = None
        try:
            if not isinstance(arguments, dict):
                raise KoboError("The body must be a JSON object.")
            return JSONResponse(await run_in_threadpool(lambda: operations[name](**arguments)))
        except ValidationError as error:
            return JSONResponse({"error": describe_problems(error)}, 400)
        except KoboError as error:
            return JSONResponse({"error": str(error)}, 400)

    return router
