"""Who is in the cluster, and so who holds which lanes.

Each node renews a lease. The lanes are dealt out among the nodes whose leases run, in the same way by
every node, so they move as soon as one comes, goes or freezes. While they move, two nodes may both
think that they hold a lane; Redis takes each batch from only one of them.
"""

import asyncio
import os
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from hashlib import scrypt
from pathlib import Path
from secrets import token_hex

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from ..channels.lanes import COMMITS, Lane, Lanes
from ..channels.redis_link import RedisLink
from ..protocol.errors import SetupError
from ..sessions.access.rates import Rates, Reports
from ..store import leases
from ..store.alarm import Alarm
from ..store.database import Database, Unavailable
from ..store.redis.client import Command, Redis, RedisDown, RedisRefused
from ..store.transaction import Transaction
from .settings import Settings

_RENEW_SECONDS = 1
_LEASE_SECONDS = 4
_NO_REPORT = msgspec.Raw(b"{}")
# A node that was killed may seem to run for as long as its lease does.
_PATIENCE_SECONDS = _LEASE_SECONDS + _RENEW_SECONDS


class Member(Struct):
    name: str
    role: str
    # Enough to compare secrets by, and too slow to guess them from.
    fingerprints: list[str]
    # Both None without Redis.
    lanes: int | None
    redis_db: int | None
    reaches_redis: bool = False
    relays: bool = False
    # For the dashboard, which alone reads it.
    report: msgspec.Raw = _NO_REPORT
    # What callers have lately spent of their rate limits on this node.
    spent: Reports = []


class Membership:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        secrets: Sequence[str],
        cluster_id: str,
        redis: Redis | None,
        lanes: Lanes,
    ) -> None:
        self.id = token_hex(6)
        self._database = database
        self._redis = redis
        self._lanes = lanes
        # The lock on a SQLite file has already shown that any other lease is a dead node's.
        self._alone = isinstance(settings.database_place, Path)
        salt = cluster_id.encode()
        digests = [scrypt(each.encode(), salt=salt, n=4096, r=8, p=1, dklen=8).hex() for each in secrets]
        name = f"{socket.gethostname()}:{settings.port} (process {os.getpid()})"
        self._me = Member(name, settings.role, digests, redis and settings.lanes, redis and redis.url.db)
        self._alarm = Alarm()
        self._urgent = False
        self.rates = Rates(settings.access)
        self.rates.on_urgent = self._hurry
        self.report: Callable[[], bytes] = lambda: bytes(_NO_REPORT)
        self.lanes_held = 0
        self._seen: tuple[float, dict[str, Member]] = 0, {}

    @property
    def me(self) -> Member:
        return self._me

    @property
    def members(self) -> dict[str, Member]:
        """As of the last renewal. Empty if that is too long ago to tell who still runs."""
        seen_at, members = self._seen
        return members if time.monotonic() - seen_at < _LEASE_SECONDS else {}

    def wake(self) -> None:
        self._alarm.ring()

    def _hurry(self) -> None:
        self._urgent = True
        self.wake()

    async def join(self) -> None:
        """Refuses to join a cluster that this node does not agree with."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while fault := await self._try_to_join():
            if time.monotonic() > deadline:
                raise SetupError(fault)
            await asyncio.sleep(0.1)

    async def _try_to_join(self) -> str | None:
        listeners, outage = await self._listeners()
        self._me.reaches_redis = self._redis is not None and outage is None

        def enter(connection: Connection) -> str | None:
            # Holding the head keeps two nodes that start together from both finding nobody.
            Transaction(connection, 0)
            for node, peer in read_members(connection).items():
                if self._alone:
                    leases.release(connection, leases.NODE_PREFIX + node)
                elif fault := _difference(self._me, peer, listeners, outage):
                    return fault
            self._renew(connection)
            return None

        return await self._database.write(enter)

    async def _listeners(self) -> tuple[int, RedisDown | None]:
        """How many of this cluster's nodes listen on our Redis, or why it cannot be asked."""
        if self._redis is None:
            return 0, None
        lane = self._lanes.shared[0]
        try:
            questions = ("PUBSUB", "SHARDNUMSUB", lane.prefix + COMMITS), ("INFO", "server")
            (_, count), about = await self._redis.execute([Command(lane.tag, words) for words in questions])
        except RedisRefused as error:
            raise SetupError(f"cannot use that Redis: {error}") from None
        except RedisDown as error:
            return 0, error
        if b"_mode:cluster" in about and self._redis.url.mode != "cluster":
            raise SetupError("that Redis is part of a cluster: use redis+cluster://")
        return count, None

    async def run(self, link: RedisLink | None, hold: Callable[[Sequence[Lane]], None]) -> None:
        while True:
            relayed = self._me.relays
            self._me.reaches_redis = link is not None and link.is_up
            self._me.relays = self._me.reaches_redis and self._me.role != "sessions"
            self._me.report = msgspec.Raw(self.report())
            urgent, self._urgent, spent = self._urgent, False, self.rates.report()
            self._me.spent = [] if self._alone else spent
            members = await self._database.write(self._renew)
            self.rates.hear({node: member.spent for node, member in members.items() if node != self.id})
            holders = [node for node, member in members.items() if member.relays]
            held = self._lanes.all[holders.index(self.id) :: len(holders)] if self.id in holders else ()
            self.lanes_held = len(held)
            hold(held)
            if link and (urgent or self._me.relays != relayed):
                link.announce(None)
            await self._alarm.wait(_RENEW_SECONDS)

    async def leave(self, link: RedisLink | None) -> None:
        """Hands the lanes over at once, where otherwise they would wait for the lease to run out."""
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_RENEW_SECONDS):
                await self._database.write(partial(leases.release, name=leases.NODE_PREFIX + self.id))
                if link:
                    await link.announce(None)

    def _renew(self, connection: Connection) -> dict[str, Member]:
        leases.hold(
            connection,
            leases.NODE_PREFIX + self.id,
            self.id,
            _LEASE_SECONDS,
            msgspec.json.encode(self._me).decode(),
        )
        members = read_members(connection)
        self._seen = time.monotonic(), members
        return members


def read_members(connection: Connection) -> dict[str, Member]:
    return {
        node: msgspec.json.decode(note, type=Member)
        for node, note in leases.running(connection, leases.NODE_PREFIX).items()
    }


def _difference(me: Member, peer: Member, listeners: int, outage: RedisDown | None) -> str | None:
    other = f"the node {peer.name}, which shares this database,"
    # One in common is enough, so that a secret can be replaced one node at a time.
    if set(me.fingerprints).isdisjoint(peer.fingerprints):
        remedy = "give every node the same, or to change it use FEEDLINE_SECOND_SECRET"
        return f"{other} has a different FEEDLINE_SECRET: {remedy}"
    if (me.lanes is None) != (peer.lanes is None):
        return f"{other} runs {'with' if peer.lanes else 'without'} Redis: give every node the same --redis"
    if me.lanes != peer.lanes:
        return f"{other} runs with --lanes {peer.lanes}: to change that, stop all nodes first"
    if peer.reaches_redis and outage:
        return f"{other} can reach its Redis, but this node's --redis fails: {outage}"
    if me.redis_db != peer.redis_db or (peer.reaches_redis and not listeners):
        return f"{other} uses a different Redis: give every node the same --redis"
    return None
