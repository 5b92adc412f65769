"""Whatever comes down a socket gets one reply, and the socket goes on."""

import json
from collections import Counter

import msgpack
import pytest

from ..support.size import may_take_long
from .mutants import Mutator, cases

pytestmark = may_take_long

ENCODERS = {"json": lambda value: json.dumps(value).encode(), "msgpack": msgpack.packb}


@pytest.fixture
async def commands(site):
    ann = site.client("ann")
    post, position = (await ann.create_post("x")).id, (await ann.home()).position
    channels = [
        "home",
        "user:bob",
        f"thread:{post}",
        f"counts:{post}",
        f"watchers:thread:{post}",
        "app:a",
        "tag:a",
    ]
    return [
        {"op": "hello", "id": 1, "token": site.token("host", scope="backend"), "as": "ann"},
        {"op": "subscribe", "id": "two", "channel": "home", "since": position},
        *({"op": "subscribe", "id": 3, "channels": [channel]} for channel in channels),
        {"op": "unsubscribe", "id": 4, "channel": "home", "channels": channels},
        {"op": "vote", "id": 5, "target": post, "value": 1},
        {"op": "vote", "id": 6, "target": "ext:a", "value": -1},
    ]


async def outcomes(site, codec, hello, messages):
    """The id and the error code of each reply. They are the backend's, which has no rate limit."""
    socket = await site.socket(codec=codec)
    for message in ENCODERS[codec](hello), *messages:
        await socket.connection.send(message, text=codec == "json")
    await socket.connection.send(ENCODERS[codec](hello | {"id": "last"}), text=codec == "json")
    await socket.wait_for(lambda: any(each.get("id") == "last" for each in socket.messages[-10:]), 100)

    first, *replies, last = [each for each in socket.messages if each["type"] == "reply"]
    assert first["ok"] and last["ok"] and len(replies) == len(messages)
    for error in (reply["error"] for reply in replies if not reply["ok"]):
        assert error["code"] not in ("internal", "unavailable") and 0 < len(error["message"]) < 1_000
    return [(reply["id"], reply.get("error", {}).get("code")) for reply in replies]


async def test_odd_values_get_the_same_reply_in_both_codecs(site, commands):
    mutator = Mutator()
    values = [mutator.value(mutator.choice(commands)) for _ in cases(600)]
    # msgpack has no way to write a lone surrogate.
    values = [value for value in values if "\\ud" not in repr(value)]
    in_json, in_msgpack = [
        await outcomes(site, codec, commands[0], list(map(encode, values)))
        for codec, encode in ENCODERS.items()
    ]
    for value, one, other in zip(values, in_json, in_msgpack, strict=True):
        assert one == other, value
        assert one[0] is None or one[0] == value["id"]
    assert {None, "invalid_request", "invalid_channel", "invalid_position", "not_found"} <= {
        code for _, code in in_json
    }


@pytest.mark.parametrize("codec", ENCODERS)
@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_damaged_bytes(site, commands, codec):
    mutator, encode = Mutator(), ENCODERS[codec]
    messages = [mutator.bytes(encode(mutator.choice(commands)))[:10_000] for _ in cases(1_000)]
    if codec == "json":
        # A text frame that is not UTF-8 ends the socket before any command is read.
        messages = [message.decode(errors="replace").encode() for message in messages]
        messages += [
            b'{"id":' * 9_000,
            b"[" * 60_000,
            rb'{"op":"subscribe","channel":"app:\ud800"}',
            b"1e999",
        ]
    else:
        # Deep nesting, lengths that lie, an extension type, a key that is a list, and a time out of range.
        messages += [
            b"\x81\xa1x" * 20_000,
            b"\xdf\xff\xff\xff\xff",
            b"\x81\xa2id\xd4\x01\x01",
            b"\x81\x90\x01",
        ]
        messages += [
            b"\x82\xa2op\xa9subscribe\xa8channels\xdd\xff\xff\xff\xff",
            b"\x81\xa2id\xc7\x0c\xff" + b"\x7f" * 12,
        ]
    codes = Counter(code for _, code in await outcomes(site, codec, commands[0], messages))
    assert codes[None] and codes["invalid_request"]
