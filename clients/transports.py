"""The two ways to exchange bytes with a server: on an event loop, and by blocking."""

import asyncio
import os
import select
import threading
import time
import weakref
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple, Protocol

import aiohttp
from yarl import URL


class Request(NamedTuple):
    method: str
    url: URL
    headers: dict[str, str]
    content: bytes | None


class Answer(NamedTuple):
    status: int
    retry_after: str | None
    content: bytes


class NoAnswer(Exception):
    """`sent` says whether the server may have acted on the request."""

    def __init__(self, cause: Exception, *, sent: bool) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.sent = sent


class Transport(Protocol):
    async def exchange(self, request: Request) -> Answer:
        """Makes one try, and follows no redirect, which would turn a write into a GET. Raises NoAnswer."""
        ...

    async def pause(self, seconds: float) -> None: ...


class LoopTransport:
    def __init__(self, timeout_seconds: float) -> None:
        self._timeout = aiohttp.ClientTimeout(total=timeout_seconds, sock_connect=timeout_seconds / 2)

    @cached_property
    def http(self) -> aiohttp.ClientSession:
        # Subscriptions hold connections for good, so a limit on them would starve requests.
        return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=self._timeout)

    async def exchange(self, request: Request) -> Answer:
        try:
            async with self.http.request(
                request.method,
                request.url,
                data=request.content,
                headers=request.headers,
                allow_redirects=False,
                middlewares=[_only_once] if request.method == "DELETE" else None,
            ) as response:
                return Answer(response.status, response.headers.get("Retry-After"), await response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            unsent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
            raise NoAnswer(error, sent=not unsent) from error

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


async def _only_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp would repeat the request unseen, and a DELETE that worked would then end in 404."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from error


class BlockingTransport:
    """Its coroutines block and never suspend, so they need no event loop. Each thread of each process has
    a connection of its own."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._local = threading.local()

    async def exchange(self, request: Request) -> Answer:
        connection, sent = self._connection(request.url), False
        headers = {name: value.encode() for name, value in request.headers.items()}
        try:
            if connection.sock is None:
                connection.connect()
            sent = True
            connection.request(request.method, request.url.raw_path_qs, request.content, headers)
            response = connection.getresponse()
            return Answer(response.status, response.getheader("Retry-After"), response.read())
        except BaseException as error:
            # Whatever cut the exchange short, such as a task's time limit, its answer may be on the way.
            connection.close()
            if isinstance(error, OSError | HTTPException):
                raise NoAnswer(error, sent=sent) from error
            raise

    async def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def _connection(self, url: URL) -> HTTPConnection:
        kept: _Kept | None = getattr(self._local, "kept", None)
        if kept is None or kept.process != os.getpid():
            kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
            kept = self._local.kept = _Kept(kind(url.raw_host or "", url.port, timeout=self._timeout_seconds))
        if kept.connection.sock:
            # An idle connection has something to read only if the server has closed it.
            poll = select.poll()
            poll.register(kept.connection.sock, select.POLLIN)
            if poll.poll(0):
                kept.connection.close()
        return kept.connection


class _Kept:
    """A connection that closes when its thread, or its client, is gone."""

    def __init__(self, connection: HTTPConnection) -> None:
        self.connection = connection
        self.process = os.getpid()
        weakref.finalize(self, connection.close)
