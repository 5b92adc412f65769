"""What is on the wire: the handshake, compression, sharing and size limits."""

import asyncio
import contextlib
import json

import pytest
from feedline.clients import FeedlineError
from feedline.protocol import limits
from feedline.sessions.frames import read_frames
from feedline.sessions.link import Link
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.extensions.permessage_deflate import ClientPerMessageDeflateFactory
from websockets.frames import Frame, Opcode
from websockets.streams import StreamReader

from ..support.site import until
from ..support.sockets import Socket, summary

LONG = "a long post " * 3_000


def watch_wire(socket):
    """Returns the bytes that arrive from now on."""
    wire, feed = bytearray(), socket.connection.protocol.receive_data
    socket.connection.protocol.receive_data = lambda data: (wire.extend(data), feed(data))
    return wire


@pytest.mark.parametrize(
    ("offer", "compressed"),
    [
        ({}, True),
        ({"compression": None}, False),
        ({"extensions": [ClientPerMessageDeflateFactory(server_max_window_bits=9)]}, True),
        # zlib cannot make so small a window.
        (
            {"extensions": [ClientPerMessageDeflateFactory(server_max_window_bits=8)], "compression": None},
            False,
        ),
    ],
    ids=["stock", "none", "small window", "impossible window"],
)
async def test_frames_are_deflated_as_agreed(site, stack, offer, compressed):
    socket = await Socket.open(site.url, **offer)
    stack.push_async_callback(socket.drop)
    await socket.command("hello", token=site.token("ann"))
    await socket.subscribe("home")
    wire = watch_wire(socket)

    await site.client("ann").create_post(LONG)
    assert summary(await socket.take("home", 1)) == [LONG]
    assert bool(wire[0] & 0x40) == (len(wire) < len(LONG) / 10) == compressed


async def test_sockets_that_are_due_the_same_are_written_the_same_frame(site, monkeypatch):
    url, bob, sockets = site.url, site.client("bob"), []
    for number in range(6):
        await site.client(f"fan{number}").follow("bob")
        sockets.append(await site.socket(f"fan{number}", url=url, codec=["json", "msgpack"][number % 2]))
        await sockets[-1].subscribe("home")
    await until(lambda: not any(session._behind is not None for session in site.sessions()))

    written, write = [], Link.write
    monkeypatch.setattr(Link, "write", lambda link, data: (written.append(data), write(link, data)))
    await bob.create_post(LONG)
    await asyncio.gather(*(socket.take("home", 1) for socket in sockets))
    assert (len(written), len(set(map(id, written)))) == (6, 2)


async def test_a_large_batch_comes_in_messages_that_a_stock_client_takes(site):
    socket, backend = await site.socket("ann", channels=["app:x"]), site.backend()
    await socket.subscribe("app:x")
    positions = await asyncio.gather(*(backend.publish("app:x", "x" * 250_000) for _ in range(12)))
    assert {event["position"] for event in await socket.take("app:x", 12)} == set(positions)


@pytest.mark.parametrize("compression", [None, "deflate"])
async def test_a_message_past_the_limit_closes_only_its_socket(site, compression):
    bystander = await site.socket("ann")
    largest = json.dumps({"op": "unsubscribe", "channel": "home", "id": "largest"}).ljust(
        limits.COMMAND_BYTES
    )
    # Deflated, the last is 20 kB.
    for too_large in largest + " ", [largest, " "], " " * 20_000_000:
        socket = await site.socket("ann", compression=compression)
        await socket.connection.send(largest)
        assert await socket.wait_for(lambda socket=socket: socket.messages[-1]["id"] == "largest")
        with contextlib.suppress(ConnectionClosed):
            await socket.connection.send(too_large)
        assert await socket.closed() == 1009
    await bystander.subscribe("home")


def test_every_fragment_is_a_step_so_that_a_flood_of_them_takes_turns():
    stream = StreamReader()
    fragments = [Frame(Opcode.TEXT, b"a", fin=False), *[Frame(Opcode.CONT, b"", fin=False)] * 99]
    stream.feed_data(b"".join(frame.serialize(mask=True) for frame in [*fragments, Frame(Opcode.CONT, b"b")]))
    *steps, message = read_frames(stream, False, 100)
    assert (len(steps), message.data) == (100, b"ab")


async def test_the_handshake(site):
    address = site.url.replace("http", "ws") + "/v1/stream"
    async with connect(address, proxy=None) as plain:
        await plain.send(json.dumps({"op": "hello", "token": site.token("ann")}))
        assert json.loads(await plain.recv()) == [{"type": "reply", "id": None, "ok": True}]
    assert plain.close_code == 1000

    with pytest.raises(InvalidStatus) as refusal:
        await connect(address, subprotocols=["other"], proxy=None)
    assert b"feedline.json" in refusal.value.response.body
    with pytest.raises(FeedlineError, match="Upgrade"):
        await site.client("ann").request("GET", "/v1/stream")
