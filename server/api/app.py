"""The aiohttp application: every route, and one shape for every error."""

import logging
from collections.abc import Awaitable, Callable
from functools import cache, partial

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ...protocol import limits
from ...protocol.errors import Refusal
from . import (
    access,
    channels,
    comments,
    communities,
    cors,
    editing,
    health,
    media,
    metrics,
    notifications,
    openapi,
    ops,
    posts,
    questions,
    relations,
    search,
    site,
    users,
    viewing,
    votes,
)
from .call import Services
from .reading import PARSER_OPTIONS, pass_over_deep_paths
from .routes import Route, json_response, refused

logger = logging.getLogger(__name__)

ROUTES = [
    *channels.routes,
    *posts.routes,
    *comments.routes,
    *editing.routes,
    *votes.routes,
    *viewing.routes,
    *media.routes,
    *questions.routes,
    *search.routes,
    *communities.routes,
    *users.routes,
    *access.routes,
    *relations.routes,
    *notifications.routes,
    *ops.routes,
    *health.routes,
]


def make_app(node: Services) -> web.Application:
    middlewares = [metrics.count_requests, cors.middleware(node.origins), _errors_as_json]
    app = web.Application(
        client_max_size=limits.REQUEST_BYTES, middlewares=middlewares, handler_args=PARSER_OPTIONS
    )
    pass_over_deep_paths(app.router)
    serves_users = node.settings.role != "background"
    # The router tries the resources under a prefix in turn, so a path's methods share one.
    resource_of = cache(app.router.add_resource)
    for route in ROUTES if serves_users else health.routes:
        for method in route.methods:
            resource_of(route.pattern).add_route(method, partial(Route.respond, route, node))
    app.router.add_get("/metrics", partial(metrics.expose, node))
    if not serves_users:
        return app

    async def describe(_: web.Request) -> web.Response:
        return json_response(description(), 200)

    description = cache(partial(openapi.describe, ROUTES))
    app.router.add_get("/openapi.json", describe)
    media.add_routes(app, node)
    site.add_routes(app)
    return app


@web.middleware
async def _errors_as_json(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as refusal:
        return refused(refusal)
    except web.HTTPMethodNotAllowed as error:
        allowed = error.headers["Allow"]
        response = refused(Refusal("method_not_allowed", f"this route takes {allowed}, not {request.method}"))
        response.headers["Allow"] = allowed
        return response
    except web.HTTPNotFound:
        return refused(Refusal("not_found", f"there is no route {request.path[:100]!r}: see /openapi.json"))
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        return refused(Refusal("invalid_request", "the request's body is cut short or badly encoded"))
    except Exception:
        logger.exception("%s %s failed", request.method, request.path)
        return refused(Refusal("internal", "internal error: the server's log has the cause"))
