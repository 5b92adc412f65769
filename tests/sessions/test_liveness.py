"""Heartbeats, and clients that are slow or gone."""

import asyncio
import gc
import signal

import pytest
from feedline.sessions.link import MAX_BUFFER_BYTES
from feedline.sessions.subscription import Subscription

from ..support.nodes import NodeProcess
from ..support.site import Site, until

FILLER = "x" * 200_000


def heartbeats(inbox):
    return [message.get("position") for message in inbox.messages if message["type"] == "heartbeat"]


async def test_heartbeats_move_a_quiet_subscription_along(start_site):
    site = await start_site(heartbeat_seconds=0.02)
    idle, socket, stream = (
        await site.socket("ann"),
        await site.socket("ann"),
        await site.event_stream("ann", "home"),
    )
    await socket.command("subscribe", channels=["home", "user:bob"])
    position = await site.backend().publish("app:elsewhere", {})

    for inbox in socket, stream:
        await inbox.wait_for(lambda inbox=inbox: position in heartbeats(inbox))
    assert stream.last_event_id == position
    assert set(await idle.wait_for(lambda: heartbeats(idle))) == {None}


async def test_a_silent_client_stays_while_it_answers_pings(start_site):
    # Patience is the shorter here, and nobody may be dropped without having been pinged.
    site = await start_site(heartbeat_seconds=0.3, patience_seconds=0.1)
    healthy, vanished = await site.socket("ann"), await site.socket("bob")
    vanished.connection.transport.pause_reading()

    await healthy.wait_for(lambda: len(heartbeats(healthy)) >= 3)
    await until(lambda: [session.caller.user for session in site.sessions()] == ["ann"])
    vanished.connection.transport.resume_reading()
    assert await vanished.closed() == 4000


async def stalled_reader(site, since=None):
    socket = await site.socket("slow", compression=None, channels=["app:*"])
    await socket.subscribe("app:bulk", since)
    socket.connection.transport.pause_reading()
    (session,) = [session for session in site.sessions() if session.caller.user == "slow"]
    return socket, session


async def fill(backend, session):
    """Publishes until the kernel's buffers and the session's are full. Returns the positions."""
    positions = []
    while session.link.open and not session.link.paused:
        assert len(positions) < 200
        positions.append(await backend.publish("app:bulk", FILLER))
    return positions


async def test_a_slow_reader_falls_behind_and_catches_up(start_site):
    site = await start_site(heartbeat_seconds=0.02)
    backend, quick = site.backend(), await site.socket("quick", channels=["app:*"])
    await quick.subscribe("app:bulk")
    slow, session = await stalled_reader(site)
    positions = await fill(backend, session)
    await quick.take("app:bulk", len(positions))
    backlog = session.link.transport.get_write_buffer_size()

    positions += [
        await backend.publish("app:bulk", FILLER) for _ in range(5 * MAX_BUFFER_BYTES // len(FILLER))
    ]
    await quick.take("app:bulk", len(positions))
    assert session.link.transport.get_write_buffer_size() <= backlog + len(FILLER) + 1_000

    slow.connection.transport.resume_reading()
    positions += [await backend.publish("app:bulk", "live") for _ in range(5)]
    assert [event["position"] for event in await slow.take("app:bulk", len(positions))] == positions
    # No heartbeat ran ahead of an event.
    told = [message["position"] for message in slow.messages[2:] if message.get("position") in positions]
    assert told == sorted(told, key=positions.index)


async def test_a_reader_with_a_long_backlog_reaches_live(start_site):
    site = await start_site(heartbeat_seconds=0.05, patience_seconds=5)
    backend = site.backend()
    start, *positions = [await backend.publish("app:bulk", FILLER) for _ in range(40)]
    slow, session = await stalled_reader(site, start)
    await until(lambda: session.link.paused)

    # It reads two events for each that is published.
    transport = slow.connection.transport
    while (count := len(slow.on("app:bulk"))) < len(positions):
        assert len(positions) < 120
        transport.pause_reading()
        positions.append(await backend.publish("app:bulk", FILLER))
        transport.resume_reading()
        await slow.take("app:bulk", count + 2)
    positions.append(await backend.publish("app:bulk", "sentinel"))
    assert [event["position"] for event in await slow.take("app:bulk", len(positions))] == positions


async def test_a_reader_that_stops_is_dropped_and_can_resume(start_site):
    site = await start_site(heartbeat_seconds=0.02, patience_seconds=1)
    backend = site.backend()
    start = await backend.publish("app:bulk", "start")
    slow, session = await stalled_reader(site)
    positions = await fill(backend, session)
    positions.append(await backend.publish("app:bulk", "while behind"))
    await until(lambda: not site.sessions())

    slow.connection.transport.resume_reading()
    await slow.closed()
    held = [event["position"] for event in slow.on("app:bulk")]
    again = await site.socket("slow", channels=["app:*"])
    await again.subscribe("app:bulk", [start, *held][-1])
    rest = await again.take("app:bulk", len(positions) - len(held))
    assert held + [event["position"] for event in rest] == positions


async def test_nothing_is_left_of_clients_that_vanish(site):
    backend = site.backend()
    start = await backend.publish("app:bulk", "start")
    slow, session = await stalled_reader(site)
    await fill(backend, session)
    await backend.publish("app:bulk", "while behind")
    await until(lambda: session._behind)
    inboxes = [slow, await site.socket(), await site.socket("ann"), await site.event_stream("ann", "home")]
    for channel in "home", "user:bob", "app:bulk":
        inboxes.append(socket := await site.socket("ann", channels=["app:*"]))
        await socket.subscribe(channel, start)
    await inboxes[-1].connection.send('{"op": "subscribe", "channel": "home"}')

    await asyncio.gather(*(inbox.drop() for inbox in inboxes))
    await until(lambda: not site.sessions())
    await until(lambda: not {"catch up", "read a socket"} & {task.get_name() for task in asyncio.all_tasks()})

    def subscriptions_left():
        gc.collect()
        return [each for each in gc.get_objects() if type(each) is Subscription and not each.ended]

    assert subscriptions_left() == []


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_stopping_node_tells_clients_to_reconnect(tmp_path, backing_flags, stack):
    node = stack.enter_context(NodeProcess(tmp_path, *backing_flags))
    site = Site([node.url], stack)
    socket, stream = await site.socket("ann"), await site.event_stream("ann", "home")
    node.signal(signal.SIGTERM)
    assert await socket.closed() == await stream.closed() == 4000
