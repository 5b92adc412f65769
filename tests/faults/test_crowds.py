"""Many clients at once stop reading, vanish or come back, and what that costs a node."""

import asyncio
import contextlib
import json
import logging
import random
import socket
import statistics
import struct
import time
from collections import Counter
from functools import partial

import pytest
from websockets.frames import Frame, Opcode

from ..support.footprint import descriptors, resident_bytes
from ..support.metrics import delivery, measure, reads
from ..support.site import until
from ..support.size import FULL_SIZE, may_take_long, sized
from .proxy import Proxy

pytestmark = may_take_long

MB = 1_000_000


@pytest.fixture
def deployment():
    return "cluster"


async def in_groups(work, items):
    """A hundred at a time."""
    results = []
    for start in range(0, len(items), 100):
        results += await asyncio.gather(*map(work, items[start : start + 100]))
    return results


async def subscriber(site, user, channel, **options):
    reader = await site.socket(user, channels=["app:*"], **options)
    await reader.subscribe(channel)
    return reader


async def test_clients_that_stop_reading_cost_little_and_miss_nothing(start_node):
    crowd, published_bytes, event_bytes = sized(20, 500), sized(24, 200) * MB, sized(200_000, 100_000)
    # None is dropped, which would free what it holds.
    node, site = await start_node("--patience-seconds", 3_600)
    backend, chance = site.backend(), random.Random(1)
    quick = await subscriber(site, "quick", "app:bulk", compression=None)
    positions = []

    async def publish(count):
        """Returns the median time that the quick reader waited."""
        waits = []
        for _ in range(count):
            text, began = chance.randbytes(event_bytes // 2).hex(), time.perf_counter()
            positions.append(await backend.publish("app:bulk", text))
            await quick.take("app:bulk", len(positions))
            waits.append(time.perf_counter() - began)
        return statistics.median(waits)

    async def stall(number):
        reader = await subscriber(
            site, f"slow{number}", "app:bulk", compression=[None, "deflate"][number % 2]
        )
        reader.connection.transport.pause_reading()
        return reader

    alone_seconds = await publish(sized(10, 200))
    positions_before, stalled = len(positions), await in_groups(stall, range(crowd))
    before, growths, waits = resident_bytes(node.popen.pid), [], []
    for _ in range(10):
        waits.append(await publish(published_bytes // event_bytes // 10))
        growths.append(resident_bytes(node.popen.pid) - before)
    print(
        f"\n{crowd} stalled readers, {published_bytes // MB} MB published: the node grew by at most "
        f"{max(growths) / MB:.1f} MB. Another reader waited {statistics.median(waits) * 1e3:.1f} ms, "
        f"and {alone_seconds * 1e3:.1f} ms without them."
    )
    assert await measure(node.url, "feedline_catch_ups_total", cause="full_buffer") >= crowd
    assert await measure(node.url, "feedline_connections") == crowd + 1
    assert max(growths) < published_bytes / 3
    assert not FULL_SIZE or statistics.median(waits) < 3 * alone_seconds

    due = quick.on("app:bulk")[positions_before:]
    assert [event["position"] for event in due] == positions[positions_before:]
    for reader in stalled[:2]:
        reader.connection.transport.resume_reading()
        await reader.wait_for(lambda reader=reader: len(reader.on("app:bulk")) >= len(due), sized(20, 200))
        assert reader.on("app:bulk") == due


def conversations(site, regular, number):
    """Each is what a client sends, and what it waits for before it vanishes."""
    upgrade = (
        b"GET /v1/stream HTTP/1.1\r\nHost: test\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    # Names that never come again, so that whatever is kept for one shows.
    channels = ["home", f"user:author{number}", f"app:room{number}"]
    token = site.token(f"person{number}", channels=["app:*"])
    commands = {"op": "hello", "token": token}, {"op": "subscribe", "channels": channels}
    joining = b"".join(
        Frame(Opcode.TEXT, json.dumps(each).encode()).serialize(mask=True) for each in commands
    )
    head = f"HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {regular}\r\n"
    events = f"GET /v1/events?channel=app:room{number} {head}\r\n".encode()
    return [
        (b"", b""),
        (upgrade[:40], b""),
        (upgrade, b"101 Switching"),
        (upgrade + joining[:-5], b'"ok":true'),
        (upgrade + joining, b'"ok":true'),
        (upgrade + joining, b'"position"'),
        (upgrade + joining, b'"position"'),
        (events, b""),
        (events, b'"position"'),
        (f"POST /v1/posts {head}Content-Length: 1000\r\n\r\n{{".encode(), b""),
    ]


async def test_clients_that_connect_and_abort_leave_nothing_behind(start_node, redis):
    cycles = sized(1_000, 50_000)
    node, site = await start_node("--address-connect-rate", "off")
    await reads(("ok", "redis"), delivery, node.url)

    # A node remembers the last 10,000 tokens of HTTP requests, and filling that cache is no leak.
    regulars = [site.token(f"regular{number}", channels=["app:*"]) for number in range(100)]

    def channels():
        return len(redis.ask("PUBSUB", "SHARDCHANNELS"))

    async def come_and_go(number):
        sent, awaited = random.Random(number).choice(conversations(site, regulars[number % 100], number))
        reader, writer = await asyncio.open_connection("127.0.0.1", node.port)
        with contextlib.closing(writer):
            # Closing then sends a reset, and leaves no port waiting.
            writer.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            )
            writer.write(sent)
            await (reader.readuntil(awaited) if awaited else asyncio.sleep(0))

    async def settle():
        await reads(0, measure, node.url, "feedline_connections")
        await until(lambda: channels() == idle_channels)

    idle_channels, pid = channels(), node.popen.pid
    # Pools open their connections, small caches fill, and the allocator finds its level.
    await in_groups(come_and_go, range(cycles, cycles + sized(500, 10_000)))
    await settle()
    memory, files = resident_bytes(pid), descriptors(pid)
    tasks = await measure(node.url, "feedline_tasks")

    held = await subscriber(site, "steady", "app:steady")
    await until(lambda: channels() == idle_channels + 1)
    await in_groups(come_and_go, range(cycles))
    await site.backend().publish("app:steady", "still here")
    await held.take("app:steady", 1)
    await held.drop()
    await settle()

    async def tasks_are_back():
        return await measure(node.url, "feedline_tasks") <= tasks + 3

    await until(tasks_are_back)
    print(
        f"\n{cycles:,} cycles: {memory / MB:.1f} to {resident_bytes(pid) / MB:.1f} MB, "
        f"{files} to {descriptors(pid)} descriptors, {idle_channels} to {channels()} channels in Redis."
    )
    # The pools of the database and Redis may each have opened a few more.
    await until(lambda: descriptors(pid) <= files + 10)
    assert resident_bytes(pid) < memory + 4 * MB


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_compression_costs_a_socket_no_memory(start_node):
    crowd, grown = sized(200, 5_000), {}
    node, site = await start_node()
    backend, chance = site.backend(), random.Random(1)

    async def join(channel, compression, number):
        reader = await subscriber(site, f"{channel}{number}", channel, compression=compression)
        assert bool(reader.connection.protocol.extensions) == bool(compression)
        return reader

    # All stay connected, so that no crowd is given the memory of the one before.
    for name, size in ("warm-up", 100), ("plain", crowd), ("deflate", crowd):
        compression = None if name == "plain" else "deflate"
        before, channel = resident_bytes(node.popen.pid), f"app:{name}"
        readers = await in_groups(partial(join, channel, compression), range(size))
        for count in range(1, 4):
            await backend.publish(channel, chance.randbytes(2_000).hex())
            for reader in readers:
                await reader.take(channel, count)
        grown[name] = (resident_bytes(node.popen.pid) - before) / size

    print(f"\n{crowd:,} sockets: {grown['plain']:,.0f} bytes each, and {grown['deflate']:,.0f} with deflate.")
    # The least that zlib would keep for a socket is its window of 32 KiB.
    assert grown["deflate"] < grown["plain"] + sized(10_000, 1_000)


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_a_restart_with_a_slow_redis_ends_on_one_socket_each(start_node, redis, stack, caplog):
    crowd = sized(50, 2_000)
    caplog.set_level(logging.INFO, "feedline.clients")
    slow = await stack.enter_async_context(Proxy(redis.port, delay_seconds=0.1))
    node, site = await start_node("--redis", slow.before(redis.url))

    async def read(subscription, received):
        async for event in subscription:
            received.append(event.data)

    async def join(number):
        channel, received = f"app:room{number}", []
        subscription = site.client(f"reader{number}", channels=["app:*"]).subscribe(channel)
        stack.callback(asyncio.create_task(read(subscription, received)).cancel)
        await subscription.connected.wait()
        return subscription, received

    def pauses():
        """Those that each client has chosen, in order."""
        chosen = {subscription.channel: [] for subscription, _ in readers}
        for record in caplog.records:
            if "connecting again" in record.msg:
                chosen[record.args[0]].append((record.args[2], record.created + record.args[2]))
        return list(chosen.values())

    readers = await in_groups(join, range(crowd))
    node.stop()
    await until(lambda: all(len(own) >= 4 for own in pauses()), 60)
    await asyncio.to_thread(node.start)
    await until(lambda: all(subscription.connected.is_set() for subscription, _ in readers), 120)
    backend = site.backend()
    await in_groups(lambda reader: backend.publish(reader[0].channel, "back"), readers)
    await until(lambda: all(received == ["back"] for _, received in readers), 60)
    await reads(("ok", "redis"), delivery, node.url)

    assert await measure(node.url, "feedline_connections") == crowd
    # One process plays them all, and on a busy machine it can be too late with a `hello`.
    late = await measure(node.url, "feedline_closes_total", reason="no_hello")
    assert await measure(node.url, "feedline_connects_total") == crowd + late
    fourth = sorted(own[3][0] for own in pauses())
    assert fourth[-1] > 1.5 * fourth[0] and fourth[0] > 3 * max(own[0][0] for own in pauses())
    busiest = max(Counter(round(own[-1][1], 1) for own in pauses()).values())
    print(
        f"\n{crowd:,} clients dialled {statistics.mean(map(len, pauses())):.1f} times each. "
        f"At most {busiest} came back in a tenth of a second, and {late:.0f} were late with a hello."
    )
