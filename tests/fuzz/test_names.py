"""Channel names, positions and cursors: each is read rightly, or refused by name."""

import string
import time
from collections import Counter

import orjson
from feedline.feeds.cursors import Cursors
from feedline.protocol.errors import Refusal
from feedline.protocol.names import Channel
from feedline.protocol.position import Position

from .mutants import Mutator, cases

PLAIN = ["home", "notifications", "all", "ops"]
KEYED = ["user", "community", "tag", "comments", "thread", "counts", "app", "watchers:thread", "watchers:app"]


def read(parse, text, code):
    """None if it is refused, which must be in a short message that can be sent."""
    try:
        return parse(text)
    except Refusal as refusal:
        assert refusal.code == code and len(orjson.dumps(refusal.as_wire())) < 1_000


def is_channel(name):
    keys = [name.removeprefix(kind + ":") for kind in KEYED if name.startswith(kind + ":")]
    return name in PLAIN or any(
        1 <= len(key) <= 255 and not any(each == "\0" or 0xD800 <= ord(each) <= 0xDFFF for each in key)
        for key in keys
    )


def test_channel_names():
    mutator, seen = Mutator(), Counter()
    names = PLAIN + [f"{kind}:{key}" for kind in KEYED for key in ("a", "a:b.c", "x" * 255)]
    for _ in cases(5_000):
        name = mutator.text(mutator.choice(names))
        channel = read(Channel.parse, name, "invalid_channel")
        assert bool(channel) == is_channel(name), name
        if channel:
            assert (channel.name, channel.kind, channel.key) == (name, *name.partition(":")[::2])
        seen[bool(channel)] += 1
    assert min(seen[True], seen[False]) > 500


def is_position(text):
    tag, _, seq = text.partition(".")
    return (
        len(tag) == 8
        and set(tag) <= set("0123456789abcdef")
        and 1 <= len(seq) <= 18
        and set(seq) <= set(string.digits)
        and str(int(seq)) == seq
    )


def test_positions():
    mutator, seen = Mutator(), Counter()
    for _ in cases(5_000):
        good = Position(mutator.randrange(10 ** mutator.randint(1, 18)), mutator.getrandbits(32))
        assert Position.parse(str(good)) == good
        position = read(Position.parse, text := mutator.text(str(good)), "invalid_position")
        assert bool(position) == is_position(text), text
        assert not position or str(position) == text
        seen[bool(position)] += 1
    assert min(seen[True], seen[False]) > 500


def test_cursors():
    mutator, cursors = Mutator(), Cursors(b"one key", time.time)
    foreign = Cursors(b"another key", time.time)
    for _ in cases(3_000):
        place = [mutator.getrandbits(63), "é" * mutator.randrange(6), mutator.choice([None, -0.5])]
        cursor = cursors.make("home", place)
        assert cursors.read("home", cursor) == place
        others = mutator.text(cursor), cursors.make("homes", place), foreign.make("home", place)
        for other in set(others) - {cursor}:
            assert read(lambda text: [cursors.read("home", text)], other, "invalid_cursor") is None, other
