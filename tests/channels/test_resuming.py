"""No gap and no repeat, or else a `reset`."""

import asyncio
import random
import sqlite3
import subprocess
import time

import pytest

from ..support.site import until
from ..support.sockets import summary


async def test_what_comes_between_page_and_socket_arrives(site):
    ann, bob = site.client("ann"), site.client("bob")
    await ann.follow("bob")
    page = await ann.home()
    posts = await asyncio.gather(*(bob.create_post(str(number)) for number in range(100)))

    socket = await site.socket("ann")
    await socket.subscribe("home", page.position)
    await bob.create_post("sentinel")
    *bodies, last = summary(await socket.take("home", 101))
    assert (sorted(bodies), last) == (sorted(post.body for post in posts), "sentinel")


async def test_replay_meets_live(site):
    bob, steady = site.client("bob"), await site.socket("ann")
    await site.client("ann").follow("bob")
    await steady.subscribe("home")
    resumed, choose = [], random.Random(1).randrange

    async def keep_posting():
        while len(resumed) < 12:
            await bob.create_post("more")

    async with asyncio.TaskGroup() as group:
        for _ in range(3):
            group.create_task(keep_posting())
        for count in range(1, 13):
            events, socket = await steady.take("home", 5 * count), await site.socket("ann")
            start = choose(len(events))
            await socket.subscribe("home", events[start]["position"])
            resumed.append((socket, start))

    await bob.create_post("sentinel")
    await steady.wait_for(lambda: "sentinel" in summary(steady.on("home")))
    for socket, start in resumed:
        due = steady.on("home")[start + 1 :]
        assert await socket.take("home", len(due)) == due


async def test_a_client_that_saw_no_event_still_has_a_position(site):
    bob, first = site.client("bob"), await site.socket("ann")
    start = await first.subscribe("user:bob")
    await first.drop()
    for body in "abc":
        await bob.create_post(body)

    second = await site.socket("ann")
    await second.subscribe("user:bob", start)
    events = await second.take("user:bob", 3)
    assert summary(events) == ["a", "b", "c"]
    await second.drop()

    third = await site.socket("ann")
    await third.subscribe("user:bob", events[-1]["position"])
    await bob.create_post("sentinel")
    assert summary(await third.take("user:bob", 1)) == ["sentinel"]


@pytest.fixture
async def forgetful(start_site):
    """A site, and a function that lets time pass until the log no longer holds a position."""
    now = time.time()
    site = await start_site(clock=lambda: now, retention_seconds=0.2, heartbeat_seconds=0.02)

    async def outlive(position):
        nonlocal now
        await site.client("someone").create_post("elsewhere")
        now += 1
        probe = await site.socket("someone")

        async def is_gone():
            return await probe.subscribe("user:nobody", position) != position

        await until(is_gone)

    return site, outlive


async def test_a_quiet_channel_does_not_age_out(forgetful):
    site, outlive = forgetful
    socket = await site.socket("ann")
    start = await socket.subscribe("user:bob")
    await outlive(start)
    position = await socket.wait_for(
        lambda: (latest := socket.messages[-1].get("position")) != start and latest
    )
    await socket.drop()

    await site.client("bob").create_post("at last")
    socket = await site.socket("ann")
    await socket.subscribe("user:bob", position)
    assert summary(await socket.take("user:bob", 1)) == ["at last"]


async def test_a_hole_is_marked_and_pages_fill_it(forgetful):
    site, outlive = forgetful
    ann = site.client("ann")
    start = (await ann.home()).position
    await ann.create_post("in the hole")
    await outlive(start)

    socket = await site.socket("ann")
    position = await socket.subscribe("home", start)
    stream = await site.event_stream("ann", "home", start)
    await ann.create_post("after")
    for inbox in socket, stream:
        messages = await inbox.take("home", 2)
        assert (summary(messages), messages[0]["position"]) == (["reset", "after"], position)
    assert [post.body for post in (await ann.home()).items] == ["after", "in the hole"]
    # Cut after any earlier event with an id, a browser would resume past the hole and never learn of it.
    assert stream.messages[0]["type"] == "reset"


@pytest.fixture
def back_up(backing, tmp_path, request):
    """Takes a backup of the site's database, and returns the function that puts it back."""

    def of_sqlite():
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        live = sqlite3.connect(tmp_path / "data" / "feedline.db", check_same_thread=False)
        request.addfinalizer(live.close)
        request.addfinalizer(copy.close)
        live.backup(copy)
        return lambda: copy.backup(live)

    def of_postgres():
        server, url = request.getfixturevalue("postgres"), backing["database"]
        dump = subprocess.check_output([server.tools / "pg_dump", "--data-only", url], text=True)
        tables = server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", url).split()
        # A writer that waited for the head's row would find it gone, so this locks its table. A deadlock
        # ends the side that looks for one first, which must be a node's.
        script = "SET deadlock_timeout = '1min'; LOCK head;"
        script += "".join(f'DELETE FROM "{name}";' for name in tables)
        command = [server.tools / "psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-d", url, "-f", "-"]
        return lambda: subprocess.run(command, input=f"{script}\n{dump}", text=True, check=True)

    return of_postgres if "database" in backing else of_sqlite


async def test_a_position_from_before_a_restore_is_reset(site, back_up):
    ann, socket = site.client("ann"), await site.socket("ann")
    await socket.subscribe("home")
    await ann.create_post("kept")
    restore = back_up()
    await ann.create_post("lost")
    kept, lost = await socket.take("home", 2)
    others = [await site.socket("ann", url=url) for url in site.urls]

    await asyncio.to_thread(restore)
    for each in socket, *others:
        assert await each.closed() == 4000
    # The log is now as long as it was, and longer.
    for body in "one", "two":
        await ann.create_post(body)

    ahead, behind = await site.socket("ann"), await site.socket("ann")
    await ahead.subscribe("home", lost["position"])
    await behind.subscribe("home", kept["position"])
    await ann.create_post("three")
    assert summary(await ahead.take("home", 2)) == ["reset", "three"]
    assert summary(await behind.take("home", 3)) == ["one", "two", "three"]
    assert [post.body for post in (await ann.home()).items] == ["three", "two", "one", "kept"]
