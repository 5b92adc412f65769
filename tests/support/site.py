"""A running Feedline, as its users see it."""

import asyncio
import itertools
import time

from feedline.clients import Client, sign_token

from .sockets import EventStream, Socket

SECRET = "a-secret-for-tests-that-is-long-enough"
DEADLINE_SECONDS = 20


async def until(condition, seconds=DEADLINE_SECONDS):
    """Waits for a plain or async function to return something true, and returns that."""
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result := (await result if asyncio.iscoroutine(result) else result):
            return result
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)


class Site:
    """With several nodes, each new client or socket goes to the next, so tests cross between them."""

    def __init__(self, urls, stack, nodes=()):
        self.urls = urls
        # The Services of nodes that run in this process, for tests that must look inside.
        self.nodes = nodes
        self._turns = itertools.cycle(urls)
        self._stack = stack

    @property
    def url(self):
        return next(self._turns)

    def sessions(self):
        """Those of the nodes in this process."""
        return [session for node in self.nodes for session in node.registry.sessions]

    def token(self, user, **claims):
        return sign_token(SECRET, user, **claims)

    def client(self, user=None, *, url=None, acting_as=None, **claims):
        """It makes one patient try at each request, so that a test sees just what the server did."""
        token = user and self.token(user, **claims)
        client = Client(url or self.url, token, acting_as=acting_as, timeout_seconds=300, retry_seconds=0)
        self._stack.push_async_callback(client.close)
        return client

    def backend(self, acting_as=None, **options):
        return self.client("backend", scope="backend", acting_as=acting_as, **options)

    async def socket(self, user=None, *, url=None, codec="json", compression="deflate", **claims):
        """A raw socket, past its `hello` if a user is given."""
        socket = await Socket.open(url or self.url, codec, compression=compression)
        self._stack.push_async_callback(socket.drop)
        if user:
            assert (await socket.command("hello", token=self.token(user, **claims)))["ok"]
        return socket

    async def event_stream(self, user, channel, last_event_id=None, *, url=None, query=None, **claims):
        """One channel as Server-Sent Events."""
        token = user and self.token(user, **claims)
        stream = await EventStream.open(url or self.url, token, channel, last_event_id, **query or {})
        self._stack.push_async_callback(stream.drop)
        return stream
