"""/metrics, for Prometheus. Each metric is defined beside the code that it measures."""

import asyncio
import hmac
import os
from functools import lru_cache

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, CollectorRegistry, Summary, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from .call import Services
from .routes import bearer_token

# Set for workers, which then keep their metrics in files that any of them can add up.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

REQUESTS = Summary("feedline_http_request_seconds", "HTTP requests.", ["route", "status"])


async def expose(node: Services, request: web.Request) -> web.Response:
    token, fixed = bearer_token(request), node.settings.metrics_token
    if not (token and fixed and hmac.compare_digest(token.encode(errors="replace"), fixed.encode())):
        (await node.guard.caller(token, remember=True)).require_ops()

    registry = REGISTRY
    if SHARED_FOLDER in os.environ:
        MultiProcessCollector(registry := CollectorRegistry())
    body = await asyncio.to_thread(generate_latest, registry)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


@lru_cache(maxsize=256)
def _series(route: web.AbstractRoute | None, status: int) -> Summary:
    """Labels come from the table of routes, never from the request, so there are only so many."""
    return REQUESTS.labels(
        f"{route.method} {route.resource.canonical}" if route and route.resource else "none", status
    )


def count_request(request: web.Request, status: int, seconds: float) -> None:
    route = request.match_info.route
    _series(route if route.resource else None, status).observe(seconds)
