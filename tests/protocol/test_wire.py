import json

import msgpack
import pytest
from feedline.protocol import limits
from feedline.protocol.codec import JSON, MSGPACK, portable
from feedline.protocol.errors import Refusal
from feedline.protocol.names import Channel
from feedline.protocol.position import Position


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_what_is_accepted_is_the_same_value_in_both_codecs():
    values = [None, 2**64 - 1, -(2**63), 1e308, "\0😀", "[" * 99, [{}] * 99, nested(limits.JSON_DEPTH)]
    for codec, decode in (JSON, json.loads), (MSGPACK, msgpack.unpackb):
        assert decode(codec.join([codec.encode(codec.embed(portable(value))) for value in values])) == values


def test_what_a_codec_could_not_send_is_refused():
    for value in 2**64, -(2**63) - 1, nested(limits.JSON_DEPTH + 1), nested(20_000):
        with pytest.raises(Refusal):
            portable(value)


def test_a_position_has_one_spelling():
    assert Position.parse(str(Position(7, 255))) == Position(7, 255)
    for text in "", "7", "ff.7", "000000FF.7", "000000ff.07", "000000ff.7\n", "000000ff." + "9" * 19:
        with pytest.raises(Refusal, match="not a position"):
            Position.parse(text)


def test_a_channel_key_is_any_text():
    assert Channel.parse("user:app:a b/😀\n") == ("user:app:a b/😀\n", "user", "app:a b/😀\n")
    for name in "", "Home", "home:x", "user:", "follower:ann", "app:\0", "app:\ud800", "app:" + "x" * 256:
        with pytest.raises(Refusal, match="not a channel"):
            Channel.parse(name)
