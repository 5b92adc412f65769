import asyncio
import os
import signal
import time

import pytest

from ...support.nodes import NodeProcess
from ...support.requests import refusal
from ...support.site import Site, until
from .support import log_of, readiness, stats_where, turned_away


async def until_readiness(url, status, times=1):
    async def holds():
        return [await readiness(url) for _ in range(times)] == [status] * times

    await until(holds)


async def closing_times(sockets):
    async def when(socket):
        assert await socket.closed() == 4000
        return time.monotonic()

    return sorted(await asyncio.gather(*map(when, sockets)))


@pytest.mark.parametrize(("deployment", "workers"), [("sqlite", 1), ("cluster", 2)])
async def test_sigterm_fails_readiness_and_then_closes_sockets_at_a_steady_pace(
    workers, backing_flags, tmp_path, stack
):
    flags = *backing_flags, "--workers", workers, "--drain-delay-seconds", 1
    node = stack.enter_context(NodeProcess(tmp_path, *flags))
    site = Site([node.url], stack)
    sockets = [await site.socket("ann") for _ in range(200 * workers)]
    await sockets[0].subscribe("home")
    stream = await site.event_stream("ann", "home")

    os.kill(node.popen.pid, signal.SIGTERM)
    await until_readiness(node.url, 503, times=8)
    assert "draining" in await turned_away(node.url)
    # Until they are closed, clients are served as ever.
    await site.client("ann").create_post("still here")
    await sockets[0].take("home", 1)

    times = await closing_times([*sockets, stream])
    # A busy machine may bunch some together, but can never close them early.
    assert times[-1] - times[0] > 0.5
    assert await asyncio.to_thread(node.popen.wait, 20) == 0
    assert sorted(line["message"] for line in log_of(node) if line["level"] != "warning") == sorted(
        ["serving", "draining", "drained"] * workers
    )


async def test_a_second_ctrl_c_cuts_the_drain_short(tmp_path, stack):
    node = stack.enter_context(NodeProcess(tmp_path, "--drain-delay-seconds", 600))
    socket = await Site([node.url], stack).socket("ann")
    node.signal(signal.SIGINT)
    await until_readiness(node.url, 503)
    node.signal(signal.SIGINT)
    assert await socket.closed() == 4000
    assert await asyncio.to_thread(node.popen.wait, 20) == 0


@pytest.mark.parametrize("deployment", ["cluster"])
async def test_one_node_drains_another_and_brings_it_back(site):
    here, there = site.urls
    operator = site.client("olga", scope="ops", url=here)
    stays, goes = await site.socket("ann", url=here), [await site.socket("bob", url=there) for _ in range(2)]
    stats = await stats_where(operator, lambda stats: stats["connections"] == 3)
    [path] = [f"/v1/ops/nodes/{node['id']}/drain" for node in stats["nodes"] if node["connections"] == 2]

    await operator.request("PUT", path)
    await closing_times(goes)
    assert [await readiness(url) for url in site.urls] == [200, 503]
    await turned_away(there)
    await stats_where(operator, lambda stats: {n["state"] for n in stats["nodes"]} == {"serving", "draining"})

    await operator.request("DELETE", path)
    await until_readiness(there, 200)
    await site.socket("bob", url=there)
    await stays.subscribe("home")
    assert await refusal(operator.request("PUT", "/v1/ops/nodes/nobody/drain")) == (404, "not_found")


@pytest.mark.parametrize("deployment", ["cluster"])
async def test_workers_are_each_counted_and_drain_together(backing_flags, tmp_path, stack):
    node = stack.enter_context(NodeProcess(tmp_path, *backing_flags, "--workers", 2))
    site = Site([node.url], stack)
    operator, sockets = site.client("olga", scope="ops"), [await site.socket("ann") for _ in range(30)]
    stats = await stats_where(operator, lambda s: s["connections"] == 30 and len(s["nodes"]) == 2)
    assert all(worker["connections"] and worker["figures"]["memory_bytes"] for worker in stats["nodes"])

    await operator.request("PUT", f"/v1/ops/nodes/{stats['nodes'][0]['id']}/drain")
    await closing_times(sockets)
    await until_readiness(node.url, 503, times=10)
