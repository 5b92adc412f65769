"""The aiohttp application: every route."""

from functools import cache, partial

from aiohttp import web

from ...protocol import limits
from . import (
    access,
    channels,
    comments,
    communities,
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
from .middleware import middleware
from .reading import PARSER_OPTIONS
from .routes import Route, json_response
from .targets import hasten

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
    app = web.Application(
        client_max_size=limits.REQUEST_BYTES,
        middlewares=[middleware(node.origins)],
        handler_args=PARSER_OPTIONS,
    )
    hasten(app.router)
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
