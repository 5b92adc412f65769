"""Large audiences, and the push webhook."""

import asyncio
import signal
import time
from functools import partial

import pytest
from feedline.store import tables
from feedline.store.opening import open_database
from sqlalchemy import select, update

from ..support.bell import PushReceiver, add_fans, excerpts, follow, rows_in, rung, told
from ..support.discussion import moderate
from ..support.nodes import NodeProcess
from ..support.site import Site, until

notifications = tables.bell.notifications


@pytest.mark.parametrize("deployment", ["sqlite", "cluster"])
async def test_a_large_audience_is_spread_while_a_small_one_is_told_at_once(start_site):
    ahead = [0]
    site = await start_site(lambda: time.time() + ahead[0])
    node, star = site.nodes[0], site.client("star")
    fans = await node.database.write(partial(add_fans, source="user:star", count=3_500))
    await follow(site.client("bob"), "user:ann")
    bob, *sockets = [await site.socket(user) for user in ("bob", fans[0], fans[999], fans[1_000], fans[-1])]
    for socket in bob, *sockets:
        await socket.subscribe("notifications")

    async def settles_at(count):
        """The bell has looked again since, for it has told a small audience."""
        due = len(bob.on("notifications")) + 1
        await site.client("ann").create_post("small")
        await bob.take("notifications", due)
        made = select(notifications.c.recipient).where(notifications.c.recipient != "bob")

        async def all_made():
            return sorted(await node.database.read(lambda c: c.scalars(made).all())) == fans[:count]

        await until(all_made)

    post = await star.create_post("big")
    for ahead[0], count in (0, 1_000), (100, 1_000), (200, 2_000):
        await settles_at(count)
    await moderate(site, "post", post.id, "removed")
    ahead[0] = 400
    await rung(site)
    await settles_at(2_000)
    await moderate(site, "post", post.id, "live")
    await settles_at(3_000)
    ahead[0] = 1_001
    await rung(site)
    await settles_at(3_500)
    for socket in sockets:
        assert excerpts(await socket.take("notifications", 1)) == ["big"]

    await star.request("DELETE", f"/v1/posts/{post.id}")
    await rung(site)
    await settles_at(0)


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_after_a_kill_midway_each_follower_has_exactly_one(tmp_path, deployment, stack):
    node = stack.enter_context(NodeProcess(tmp_path))
    site = Site([node.url], stack)
    database = await open_database(tmp_path / "data" / "feedline.db")
    stack.push_async_callback(database.close)
    fans = await database.write(partial(add_fans, source="user:star", count=3_000))
    start = (await site.client("star").home()).position

    await site.client("star").create_post("big")
    await until(lambda: database.read(rows_in, notifications))
    assert node.stop(signal.SIGKILL) == -signal.SIGKILL
    assert await database.read(rows_in, notifications) < len(fans)
    # The window ends while it is down.
    await database.write(lambda c: c.execute(update(tables.bell.announcements).values(due_at=1, ends_at=1)))
    await asyncio.to_thread(node.start)
    await until(lambda: database.read(lambda c: not rows_in(c, tables.bell.announcements)))

    assert sorted(await database.read(lambda c: c.scalars(select(notifications.c.recipient)).all())) == fans
    for fan in fans[0], fans[-1]:
        socket = await site.socket(fan)
        await socket.subscribe("notifications", start)
        assert excerpts(await socket.take("notifications", 1)) == await told(site, fan) == ["big"]


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_push_is_signed_and_retried_and_its_failure_delays_nothing(start_site, aiohttp_server):
    receiver = PushReceiver()
    site = await receiver.start_site(start_site, aiohttp_server)
    receiver.status = 500
    fans = await site.nodes[0].database.write(partial(add_fans, source="user:ann", count=1_000))
    bodies = [str(number) for number in range(12)]
    for body in bodies:
        await site.client("ann").create_post(body)
    await rung(site)
    assert await told(site, fans[0]) == bodies

    await until(lambda: receiver.refused)
    receiver.status = 204
    await until(lambda: receiver.pushed_to(fans[-1]) == bodies)
    assert all(data["users"] == fans for _, data in receiver.taken)
    assert len(dict(receiver.taken)) == len(bodies)
    assert all(call in receiver.taken for call in receiver.refused)
    page = await site.client(fans[0]).request("GET", "/v1/notifications")
    assert page["items"][-1] in [data["notification"] for _, data in receiver.taken]
