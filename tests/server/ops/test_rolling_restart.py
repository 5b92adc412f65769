"""A deploy that nobody notices. `make rolling-restart` runs this with 5,000 clients."""

import asyncio
import os
import resource
import signal
import time

import pytest
from feedline.clients import Client, FeedlineError

from ...support.nginx import Nginx
from ...support.nodes import NodeProcess
from ...support.site import Site, until
from .support import log_of, stats_where

CLIENTS = int(os.environ.get("ROLLING_CLIENTS", 60))
# One process plays all the clients, and must keep up with them.
POSTS_A_SECOND = min(20, 10_000 / CLIENTS)


class Author:
    """Posts from a thread, to keep its pace while this process is busy being the readers."""

    def __init__(self, url, token):
        self.acknowledged, self.retries, self.stopped = [], 0, False
        self.posting = asyncio.create_task(asyncio.to_thread(asyncio.run, self._keep_posting(url, token)))

    def stop(self):
        self.stopped = True

    async def _keep_posting(self, url, token):
        async with Client(url, token) as client:
            while not self.stopped:
                body = str(len(self.acknowledged))
                await asyncio.gather(self._post(client, body), asyncio.sleep(1 / POSTS_A_SECOND))

    async def _post(self, client, body):
        """A request can meet a connection just as it closes, and nginx never sends a POST twice."""
        try:
            post = await client.create_post(body, idempotency_key=body)
        except FeedlineError:
            self.retries += 1
            post = await client.create_post(body, idempotency_key=body)
        self.acknowledged.append(post.id)


class Reader:
    def __init__(self, subscription):
        self.subscription, self.received = subscription, []
        self.reading = asyncio.create_task(self._read())

    async def _read(self):
        async for event in self.subscription:
            self.received.append(event.data["id"] if event.type == "post.created" else event.type)


async def join(site, number, stack):
    """Half are sent each post through their own route, and half share the author's."""
    client = site.client(f"reader{number}")
    if number % 2:
        await client.follow("ann")
    reader = Reader(client.subscribe("home" if number % 2 else "user:ann"))
    stack.callback(reader.reading.cancel)
    await asyncio.wait_for(reader.subscription.connected.wait(), 60)
    return reader


@pytest.mark.timeout(120 + CLIENTS / 10)
@pytest.mark.parametrize("deployment", ["cluster"])
async def test_three_nodes_restart_in_turn_behind_nginx(backing_flags, tmp_path, stack):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * CLIENTS + 4_096), most))
    nodes = [NodeProcess(tmp_path, *backing_flags) for _ in range(3)]
    await asyncio.gather(*(asyncio.to_thread(stack.enter_context, node) for node in nodes))
    nginx = stack.enter_context(Nginx(tmp_path, [node.port for node in nodes]))
    site = Site([nginx.url], stack)

    readers = []
    for start in range(0, CLIENTS, 100):
        readers += await asyncio.gather(*(join(site, n, stack) for n in range(start, CLIENTS)[:100]))
    author, operator = Author(nginx.url, site.token("ann")), site.client("olga", scope="ops")
    stack.callback(author.stop)

    began = time.monotonic()
    for node in nodes:
        before = len(author.acknowledged)
        assert await asyncio.to_thread(node.stop, signal.SIGTERM) == 0
        await asyncio.to_thread(node.start)
        assert len(author.acknowledged) > before
    author.stop()
    seconds = time.monotonic() - began
    await author.posting

    await until(
        lambda: all(author.acknowledged[-1:] == reader.received[-1:] for reader in readers), 30 + CLIENTS / 20
    )
    assert [reader.received for reader in readers if reader.received != author.acknowledged] == []
    stats = await stats_where(operator, lambda s: s["connections"] == CLIENTS and len(s["nodes"]) == 3)
    moved = [line["connections"] for node in nodes for line in log_of(node) if line["message"] == "draining"]
    assert len(moved) == 3 and sum(moved) >= CLIENTS
    assert not [line for node in nodes for line in log_of(node) if line["level"] == "error"]
    assert "no live upstreams" not in nginx.output()

    stream = await site.event_stream("ann", "home")
    await site.client("ann").create_post("nginx does not hold this back")
    await stream.take("home", 1)
    print(
        f"\n{CLIENTS} clients each got all {len(author.acknowledged)} posts, once and in order, over "
        f"{seconds:.0f} s. Sockets drained: {moved}. Posts sent again: {author.retries}. "
        f"Sockets at the end: {[node['connections'] for node in stats['nodes']]}."
    )
