"""How routes map onto Redis, and what travels there.

Routes are split into lanes by hash. A lane is a Redis hash tag, so one primary holds all of it, and a
subscriber sees a lane's mark only after the events that the mark covers. Followers' own routes have
lanes of their own, so that a large fan-out delays nothing else.
"""

import itertools
import zlib
from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from ..content.followers import bucket_of
from ..protocol.names import is_follower_source, key_of
from ..protocol.position import Position
from ..store.log import Event

# A lane's own channels. No route has these names.
MARKS = "marks"
COMMITS = "commits"


class Lane(NamedTuple):
    number: int
    tag: str
    # What the names of its keys and channels begin with.
    prefix: str

    @property
    def state(self) -> str:
        """The key that holds how far it has been relayed, and the generation of its timelines."""
        return self.prefix + "state"


class Lanes:
    def __init__(self, cluster_id: str, count: int) -> None:
        # With another count the routes fall differently, so what Redis held is of no use.
        prefix = f"feedline:{cluster_id}:{count}"
        self.shared = [_lane(prefix, "shared", index, count) for index in range(count)]
        self.followers = [_lane(prefix, "followers", index, count) for index in range(count)]
        self.all = self.shared + self.followers

    def of(self, route: str) -> Lane:
        if is_follower_source(route):
            return self.followers[bucket_of(key_of(route)) % len(self.followers)]
        return self.shared[zlib.crc32(route.encode()) % len(self.shared)]

    def split(self, routes: Sequence[str]) -> list[list[str]]:
        by_lane: dict[Lane, list[str]] = {}
        for route in routes:
            by_lane.setdefault(self.of(route), []).append(route)
        return list(by_lane.values())


def _lane(prefix: str, kind: str, index: int, count: int) -> Lane:
    """The tag is chosen to fall in the lane's own share of the slots, so a Cluster is evenly loaded."""
    tags = (f"{kind}{index}.{attempt}" for attempt in itertools.count())
    tag = next(tag for tag in tags if key_slot(tag.encode()) * count // REDIS_CLUSTER_HASH_SLOTS == index)
    return Lane(index, tag, f"{prefix}:{{{tag}}}:")


class Mark(NamedTuple):
    """All that a lane carries after one position and through another has been published."""

    after: Position
    through: Position

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        return cls(*map(Position.parse, payload.decode().split()))


# An event, or only its seq if it is too large to repeat for each follower.
Carried = Event | int

pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(tuple[Carried, ...]).decode


def seq_of(carried: Carried) -> int:
    return carried if isinstance(carried, int) else carried.seq


def pack_for_followers(events: Sequence[Event], max_bytes: int = 2_048) -> bytes:
    """A node hears this once for each of its followers, so large events are left for it to read once."""
    whole = pack(events)
    return whole if len(whole) <= max_bytes else pack([event.seq for event in events])
