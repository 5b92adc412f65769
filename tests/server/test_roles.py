"""How nodes, as real processes, share the work."""

import signal

import pytest

from ..support.metrics import delivery, measure, reads
from ..support.nodes import NodeProcess
from ..support.requests import send
from ..support.site import Site
from ..support.sockets import summary


@pytest.fixture
def deployment():
    return "cluster"


class Node(NodeProcess):
    def ready(self):
        """A background node never answers /readyz with 200."""
        return "is serving" in self.output()


@pytest.fixture
def start_node(tmp_path, backing_flags, stack):
    return lambda *flags: stack.enter_context(Node(tmp_path, *backing_flags, *flags))


async def test_a_sessions_node_and_a_background_node_make_a_whole(start_node, stack):
    front = start_node("--role", "sessions")
    site = Site([front.url], stack)
    await site.client("ann").follow("bob")
    socket = await site.socket("ann")
    await socket.subscribe("home")
    await site.client("bob").create_post("By the log")
    await reads(("degraded", "log"), delivery, front.url)

    back = start_node("--role", "background")
    for node in front, back:
        await reads(("ok", "redis"), delivery, node.url)
    await site.client("bob").create_post("By Redis")
    assert summary(await socket.take("home", 2)) == ["By the log", "By Redis"]

    for name, amount in ("feedline_lanes_held", 8), ("feedline_job_runs_total", 1):
        assert await measure(front.url, name) == 0
        assert await measure(back.url, name) >= amount
    for path, statuses in ("/healthz", [200, 200]), ("/readyz", [200, 503]), ("/v1/home", [401, 404]):
        assert [(await send(node.url, "GET", path)).status for node in (front, back)] == statuses


async def test_lanes_spread_and_a_node_hears_only_what_its_clients_need(start_node, stack):
    busy, idle = start_node("--celebrity-threshold", 2), start_node()
    for node in busy, idle:
        for kind in "shared", "followers":
            await reads(2, measure, node.url, "feedline_lanes_held", kind=kind)
        await reads(("ok", "redis"), delivery, node.url)

    site = Site([busy.url], stack)
    for follower, followed in ("ann", "bob"), ("ann", "star"), ("fan", "star"):
        await site.client(follower).follow(followed)
    socket, stranger = await site.socket("ann"), await site.socket("stranger", url=idle.url)
    for each in socket, stranger:
        await each.subscribe("home")
    for count in range(1, 21):
        await site.backend(("bob", "star")[count % 2], url=idle.url).create_post("Hi")
        await socket.take("home", count)

    async def posts_heard(node):
        """All that it heard, less probes. One may be on its way."""
        probes = sum([await measure(each.url, "feedline_probe_seconds_count") for each in (busy, idle)])
        return max(0, await measure(node.url, "feedline_redis_messages_total") - probes)

    assert await posts_heard(busy) > 10
    await reads(0, posts_heard, idle)
    assert stranger.on("home") == []

    assert busy.stop(signal.SIGTERM) == 0
    await reads(8, measure, idle.url, "feedline_lanes_held")
