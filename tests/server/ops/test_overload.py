import asyncio
import resource
import time

import pytest
from websockets.exceptions import InvalidStatus

from ...support.nodes import NodeProcess
from ...support.requests import refusal
from ...support.site import Site, until
from .support import log_of, readiness, stats_where, turned_away

on_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])


async def still_serves(site, socket):
    await socket.subscribe("home")
    await site.client("ann").create_post("served")
    await socket.take("home", 1)
    assert await readiness(site.url) == 200


@on_sqlite
async def test_past_max_connections_a_node_refuses_until_one_leaves(start_site):
    site = await start_site(max_connections=2)
    first, second = await site.socket("ann"), await site.socket("bob")
    assert "--max-connections" in await turned_away(site.url)
    assert await refusal(site.event_stream("ann", "home")) == (503, "unavailable")
    stats = await site.client("olga", scope="ops").request("GET", "/v1/ops/stats")
    assert stats["nodes"][0]["state"] == "overloaded"
    await still_serves(site, first)

    await second.drop()
    await until(lambda: len(site.sessions()) == 1)
    await site.socket("cyd")


@on_sqlite
async def test_only_a_loop_that_stays_late_refuses(start_site):
    site = await start_site(max_lag_seconds=0.02)
    socket = await site.socket("ann")
    time.sleep(0.5)
    await site.socket("bob")

    async def hog():
        while True:
            time.sleep(0.13)
            await asyncio.sleep(0)

    async def is_admitted():
        try:
            return await site.socket()
        except InvalidStatus:
            return False

    async def is_refused():
        return not await is_admitted()

    hogging = asyncio.create_task(hog())
    try:
        await until(is_refused)
    finally:
        hogging.cancel()
    await until(is_admitted)
    await still_serves(site, socket)


async def test_the_file_limit_is_raised_and_reported_and_some_files_are_kept_spare(tmp_path, stack):
    node = NodeProcess(tmp_path)
    node.options["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 160))
    site = Site([stack.enter_context(node).url], stack)
    assert [line["open_file_limit"] for line in log_of(node)] == [160]

    sockets = []
    with pytest.raises(InvalidStatus):
        for _ in range(160):
            sockets.append(await site.socket("ann"))
    assert 64 < len(sockets) < 120
    for _ in range(60):
        assert "open files" in await turned_away(node.url)
    await still_serves(site, sockets[0])
    await stats_where(site.client("olga", scope="ops"), lambda s: s["nodes"][0]["open_file_limit"] == 160)
