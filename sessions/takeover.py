"""Takes a connection away from aiohttp, by way of its internals.

Left with aiohttp, an idle socket costs 13 KiB and two tasks. Its transport and a slotted protocol
object cost a fraction of that, and no task.
"""

# pyright: reportPrivateUsage=false

import asyncio
from collections.abc import Mapping
from typing import cast

from aiohttp import web
from aiohttp.abc import AbstractStreamWriter


class AlreadyAnswered(web.StreamResponse):
    """What a handler returns after a takeover, so that aiohttp writes nothing and lets go."""

    async def prepare(self, request: web.BaseRequest) -> AbstractStreamWriter | None:
        return None

    async def write_eof(self, data: bytes = b"") -> None:
        return None


def http_connections(server: web.Server) -> list[tuple[asyncio.Transport, int]]:
    """Those that aiohttp still has, each with the number of requests whose heads have come."""
    return [
        (transport, http._request_count) for http, transport in server._connections.items() if http._manager
    ]


def take_over(
    request: web.BaseRequest, status: str, headers: Mapping[str, str], protocol: asyncio.Protocol
) -> bytes:
    """Answers the request with this head, and gives the connection to `protocol`. Returns what has come
    behind the request, which the caller must hand on before it waits."""
    http = request.protocol
    transport = http.transport
    if transport is None or transport.is_closing():
        raise ConnectionResetError("the client left before it was answered")

    early = cast(bytes, http._message_tail)  # pyright: ignore[reportUnknownMemberType]
    # Without a transport to close, aiohttp only forgets the connection.
    http.transport = None
    http.connection_lost(None)

    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    transport.set_protocol(protocol)
    transport.resume_reading()
    transport.write(f"HTTP/1.1 {status}\r\n{lines}\r\n".encode())
    protocol.connection_made(transport)
    return early
