"""Applies the list of origins to every request."""

from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.typedefs import Middleware

from ...protocol.errors import Refusal
from ...sessions.access.origins import PREFLIGHT, Origins
from .routes import refused


def middleware(origins: Origins) -> Middleware:
    @web.middleware
    async def check_origin(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            headers = origins.headers_for(request.headers)
        except Refusal as refusal:
            return refused(refusal)
        if not headers:
            return await handler(request)
        if request.method == "OPTIONS":
            return web.Response(status=204, headers=headers | PREFLIGHT | {"Vary": "Origin"})
        response = await handler(request)
        response.headers.update(headers)
        return response

    return check_origin
