"""Drops HTTP connections that never ask for anything, or do not read their answers."""

import asyncio
import time

from aiohttp import web

from ..protocol import limits
from ..sessions.takeover import http_connections

_SWEEP_SECONDS = 1


async def drop_stragglers(server: web.Server, patience_seconds: float) -> None:
    """One sweep, in place of a timer for each connection."""
    # When each last took some of its backlog, and how many bytes that is now.
    stuck: dict[asyncio.Transport, tuple[float, int]] = {}
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        now, before, stuck = time.monotonic(), stuck, {}
        for transport, requests in http_connections(server):
            backlog = transport.get_write_buffer_size()
            if requests and not backlog:
                continue
            since, old_backlog = before.get(transport, (now, backlog))
            stuck[transport] = (since if backlog >= old_backlog else now), backlog
            if now - stuck[transport][0] > (patience_seconds if requests else limits.HELLO_SECONDS):
                transport.abort()
