"""The two kinds of stream, and publishing to app channels."""

from typing import Any

from aiohttp import web
from msgspec import Struct

from ...content import app_messages
from ...protocol import messages
from ...protocol.codec import JSON, portable
from ...protocol.models import Name, Published
from .call import Call, Encoded
from .routes import Routes

routes = Routes()


class StreamQuery(Struct, frozen=True):
    channel: str
    since: str | None = None


@routes("POST", "/v1/channels/app:{name}/events", "post", status=201)
async def publish(call: Call, name: Name, body: Any) -> Encoded[Published]:
    """Publishes the body, any JSON, to an app channel. For the backend."""
    call.caller.require_backend("publish to app channels")
    channel = f"app:{name}"
    publication = app_messages.Publication(channel, portable(body), call.idempotency_mark())
    event = await call.node.writer.submit(app_messages.publish, publication)
    return Encoded(
        JSON.encode(messages.event(event.type, channel, event.position, JSON.embed(event.data))), 201
    )


@routes("GET", "/v1/stream", None, status=101)
async def open_socket(call: Call) -> web.StreamResponse:
    """Opens a WebSocket. The token goes in its first command."""
    return call.node.registry.open_socket(call.request)


@routes("GET", "/v1/events", "read")
async def open_event_stream(call: Call, query: StreamQuery) -> web.StreamResponse:
    """One channel as Server-Sent Events, from `Last-Event-ID`, or else `since`, or else now."""
    since = call.request.headers.get("Last-Event-ID") or query.since
    cors = call.node.origins.headers_for(call.request.headers)
    return await call.node.registry.open_event_stream(call.request, call.caller, query.channel, since, cors)
