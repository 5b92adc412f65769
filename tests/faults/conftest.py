import asyncio

import pytest

from ..support.nodes import NodeProcess
from ..support.redis import Redis
from ..support.site import Site
from .rig import THRESHOLD, Rig


@pytest.fixture
def redis(tmp_path):
    """One of the test's own, to do its worst with."""
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture
async def start_rig(postgres, tmp_path, stack):
    nodes = []

    async def start(redis_url, *, database=None, **second):
        """`second_redis` or `second_database` gives the second node its own way there, such as a proxy."""
        first = {"redis": redis_url, "database": database or postgres.migrated_database()}
        for urls in first, {name: second.get(f"second_{name}", url) for name, url in first.items()}:
            flags = "--redis", urls["redis"], "--database", urls["database"]
            nodes.append(NodeProcess(tmp_path, *flags, "--celebrity-threshold", THRESHOLD))
            stack.push(nodes[-1])
        await asyncio.gather(*(asyncio.to_thread(node.start) for node in nodes))
        rig = Rig(nodes, stack)
        await rig.start()
        for node in nodes:
            await rig.metric_reaches(1, "lanes_held", node)
        return rig

    yield start
    for node in nodes:
        print(f"The node on port {node.port} logged:\n{node.output()}")


@pytest.fixture
async def rig(redis, start_rig):
    return await start_rig(redis.url)


@pytest.fixture
async def start_node(backing_flags, tmp_path, stack):
    """Starts one node as a process, and returns it with its site. An error in its log fails the test."""
    nodes = []

    async def start(*flags):
        nodes.append(node := NodeProcess(tmp_path, *backing_flags, *flags))
        await asyncio.to_thread(stack.enter_context, node)
        return node, Site([node.url], stack)

    yield start
    for node in nodes:
        assert "Traceback" not in node.output() and '"level": "error"' not in node.output()
