"""What every request goes through: the list of origins, one shape for every error, and its metric."""

import logging
import time
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Middleware

from ...protocol.errors import Refusal, internal_error
from ...sessions.access.origins import PREFLIGHT, Origins
from .metrics import count_request
from .routes import refused

logger = logging.getLogger(__name__)


def middleware(origins: Origins) -> Middleware:
    @web.middleware
    async def around(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        began, cors = time.perf_counter(), None
        try:
            cors = origins.headers_for(request.headers)
            if cors and request.method == "OPTIONS":
                response = web.Response(status=204, headers=PREFLIGHT | {"Vary": "Origin"})
            else:
                response = await handler(request)
        except Exception as error:
            response = _answer_to(error, request)
        if cors:
            response.headers.update(cors)
        count_request(request, response.status, time.perf_counter() - began)
        return response

    return around


def _answer_to(error: Exception, request: web.Request) -> web.Response:
    match error:
        case Refusal():
            return refused(error)
        case web.HTTPMethodNotAllowed():
            allowed = error.headers["Allow"]
            response = refused(
                Refusal("method_not_allowed", f"this route takes {allowed}, not {request.method}")
            )
            response.headers["Allow"] = allowed
            return response
        case web.HTTPNotFound():
            return refused(
                Refusal("not_found", f"there is no route {request.path[:100]!r}: see /openapi.json")
            )
        case web.RequestPayloadError() | HttpProcessingError() | ConnectionError():
            return refused(Refusal("invalid_request", "the request's body is cut short or badly encoded"))
        case _:
            logger.error("%s %s failed", request.method, request.path, exc_info=error)
            return refused(internal_error())
