import json

import msgpack
import pytest
from feedline.protocol import limits

from ..support.sockets import summary


def code_of(reply):
    assert not reply["ok"]
    return reply["error"]["code"]


async def test_both_codecs_carry_the_same_values(site):
    text, binary = [
        await site.socket("ann", codec=codec, channels=["app:x"]) for codec in ("json", "msgpack")
    ]
    data = {"text": "é\n\u2028😀", "numbers": [2**63, -(2**63), 0.1, 1e300], "nothing": None, "deep": [[{}]]}
    for socket in text, binary:
        await socket.command("subscribe", channels=["home", "app:x"])
    await site.client("ann").create_post("hello", data=data)
    position = await site.backend().publish("app:x", data)

    message = {"type": "message", "channel": "app:x", "position": position, "data": data}
    assert await text.take("app:x", 1) == await binary.take("app:x", 1) == [message]
    assert await text.take("home", 1) == await binary.take("home", 1)
    assert binary.connection.subprotocol == "feedline.msgpack"


async def test_pipelined_commands_take_effect_in_order(site):
    socket = await site.socket()
    commands = [{"op": "hello", "token": site.token("ann")}]
    commands += [{"op": op, "channel": "user:bob"} for op in ["subscribe", "unsubscribe"] * 50]
    commands += [{"op": "subscribe", "channel": "home"}]
    for number, command in enumerate(commands):
        await socket.connection.send(json.dumps(command | {"id": number}))

    await socket.wait_for(lambda: len(socket.messages) >= len(commands))
    assert [(reply["id"], reply["ok"]) for reply in socket.messages] == [
        (n, True) for n in range(len(commands))
    ]
    await site.client("bob").create_post("unsubscribed")
    await site.client("ann").create_post("sentinel")
    await socket.take("home", 1)
    assert socket.on("user:bob") == []


async def test_a_list_of_channels_is_taken_or_refused_whole(site):
    socket, channels = await site.socket("ann"), ["user:bob", "user:cy", "user:dee"]
    assert code_of(await socket.command("subscribe", channels=["user:eve", "all"])) == "forbidden"
    assert (await socket.command("subscribe", channels=channels))["ok"]
    assert (await socket.command("unsubscribe", channels=["user:bob", "user:cy", "user:never"]))["ok"]

    for author in "eve", "bob", "cy", "dee":
        await site.client(author).create_post(author)
    await socket.take("user:dee", 1)
    assert summary(message for message in socket.messages if "channel" in message) == ["dee"]


async def test_subscribing_again_repeats_nothing_unless_it_names_a_position(site):
    ann, socket = site.client("ann"), await site.socket("ann")
    start = await socket.subscribe("home")
    await ann.create_post("one")
    await socket.subscribe("home")
    await ann.create_post("two")
    assert summary(await socket.take("home", 2)) == ["one", "two"]

    await socket.subscribe("home", start)
    await ann.create_post("three")
    assert summary(await socket.take("home", 5)) == ["one", "two", "one", "two", "three"]


async def test_subscriptions_are_limited(site):
    socket = await site.socket("ann", channels=["app:*"])
    channels = [f"app:{number}" for number in range(limits.SUBSCRIPTIONS)]
    assert (await socket.command("subscribe", channels=channels))["ok"]
    assert code_of(await socket.command("subscribe", channel="home")) == "too_many"
    await socket.command("unsubscribe", channel="app:0")
    await socket.subscribe("home")


async def test_replaced_subscriptions_do_not_pile_up(site):
    socket = await site.socket("ann", channels=["app:*"])
    channels = [f"app:{number}" for number in range(500)]
    start = await socket.subscribe("app:0")
    for _ in range(5):
        await socket.command("subscribe", channels=channels, since=start)
    assert len(site.sessions()[0]._behind or ()) <= len(channels)


BAD_COMMANDS = [
    ({"op": "dance"}, "invalid_request", "dance"),
    ({}, "invalid_request", "op"),
    ({"op": "subscribe"}, "invalid_request", "channel"),
    ({"op": "subscribe", "channel": 5}, "invalid_request", "channel"),
    ({"op": "subscribe", "channel": "home", "sinse": "x"}, "invalid_request", "sinse"),
    ({"op": "subscribe", "channel": "nope"}, "invalid_channel", "nope"),
    ({"op": "subscribe", "channel": "user:"}, "invalid_channel", "user:"),
    ({"op": "subscribe", "channel": "user:a\0"}, "invalid_channel", "not a channel"),
    ({"op": "subscribe", "channel": "user:" + "x" * 256}, "invalid_channel", "255"),
    ({"op": "subscribe", "channel": "follower:bob"}, "invalid_channel", "follower:bob"),
    ({"op": "unsubscribe", "channel": "nope"}, "invalid_channel", "nope"),
    ({"op": "subscribe", "channel": "all"}, "forbidden", "backend"),
    ({"op": "subscribe", "channel": "app:x"}, "forbidden", "channels"),
    ({"op": "subscribe", "channel": "home", "since": ""}, "invalid_position", "position"),
    ({"op": "subscribe", "channel": "home", "since": "1' or 1"}, "invalid_position", "position"),
    ({"op": "subscribe", "channel": "home", "since": "00000000." + "9" * 30}, "invalid_position", "position"),
    ({"op": "subscribe", "channel": "home", "since": 7}, "invalid_request", "since"),
    ({"op": "hello", "token": "x.y.z"}, "invalid_token", "token"),
]
NOT_COMMANDS = {
    "json": [
        "",
        "{",
        "[]",
        "null",
        '{"op":"hello","id":[]}',
        '{"id":"\\ud800"}',
        '{"x":' + "[" * 50_000,
        b"{}",
    ],
    "msgpack": [
        b"",
        b"\xc1",
        b"\x81\xa1x" + b"\x91" * 50_000,
        b"\xdd\xff\xff\xff\xff",
        b"\x81\xa2id\xa1\xff",
        "{}",
    ],
}


@pytest.mark.parametrize(("codec", "encode"), [("json", json.dumps), ("msgpack", msgpack.packb)])
async def test_a_bad_command_is_refused_with_its_cause_and_the_socket_goes_on(site, codec, encode):
    socket = await site.socket("ann", codec=codec)

    async def answer_to(raw):
        socket.messages.clear()
        await socket.connection.send(raw)
        return (await socket.wait_for(lambda: socket.messages))[0]

    for command, code, cause in BAD_COMMANDS:
        reply = await answer_to(encode(command | {"id": "mine"}))
        assert (reply["id"], code_of(reply)) == ("mine", code)
        assert cause in reply["error"]["message"]
    for raw in NOT_COMMANDS[codec]:
        reply = await answer_to(raw)
        assert (reply["id"], code_of(reply)) == (None, "invalid_request")
    await socket.subscribe("home")


@pytest.mark.parametrize("forged", ["12345678.1", "12345678.999999999999999999"])
async def test_a_well_formed_position_that_was_never_given_out_is_reset(site, forged):
    ann, socket = site.client("ann"), await site.socket("ann")
    await ann.create_post("before")
    await socket.subscribe("home", forged)
    await ann.create_post("after")
    assert summary(await socket.take("home", 2)) == ["reset", "after"]
