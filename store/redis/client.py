"""Commands to whichever server is the primary for a hash tag: standalone, by Sentinel or in a Cluster.

Nothing is retried and no redirect is followed. A failure makes the next call look the primaries up
again, and the caller decides what the failure means.
"""

# redis-py leaves its commands untyped.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

import asyncio
import logging
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha1
from pathlib import Path
from typing import Any, NamedTuple

import redis.asyncio
from redis.crc import key_slot
from redis.exceptions import AuthenticationError, NoPermissionError, NoScriptError, RedisError

from ..batcher import Batcher
from .url import Address, RedisUrl

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 2
# A primary that was deposed while cut off from its peers would go on answering.
_LOOKUP_SECONDS = 2
_REMEDIES = {
    "'shardnumsub'": "Feedline needs Redis 7 or later, or Valkey; for a sentinel, use redis+sentinel://",
    "cluster support disabled": "it is not a cluster: use redis://",
    "unknown command 'sentinel'": "it is not a sentinel: use redis://",
    "without any password configured": "it has no password: leave that out of the URL",
    "db index is out of range": "it has no database of that number",
    "select is not allowed in cluster": "it is part of a cluster: use redis+cluster://",
    "certificate verify failed": "its certificate is not trusted: give ?ssl_ca_certs=FILE",
}


class RedisDown(Exception):
    """Redis failed or did not answer in time. The commands may or may not have run."""


class RedisRefused(RedisDown):
    """Redis answered, and no retry will change its answer."""


class WrongPassword(RedisRefused):
    pass


class Script:
    def __init__(self, path: Path) -> None:
        self.source = path.read_text()
        self.digest = sha1(self.source.encode(), usedforsecurity=False).hexdigest()


class Command(NamedTuple):
    # The hash tag of all the keys and channels that it touches.
    tag: str
    words: tuple[str | bytes | int, ...]
    script: Script | None = None

    @classmethod
    def run(cls, script: Script, tag: str, keys: Sequence[str], *arguments: str | bytes | int) -> "Command":
        return cls(tag, ("EVALSHA", script.digest, len(keys), *keys, *arguments), script)


class Redis:
    def __init__(self, url: RedisUrl) -> None:
        self.url = url
        self._seeds = list(url.seeds)
        self._servers: dict[tuple[Address, bool], redis.asyncio.Redis] = {}
        # The first slot of each range, in order, and its primary.
        self._primaries: list[tuple[int, Address]] = []
        self._looked_up_at = -float("inf")
        self._in_doubt = True
        self._lookups_fail = False
        self._lookups: Batcher[None, None] = Batcher("find Redis primaries", self._look_up, 100_000)
        # Closing waits for a server that may be frozen, and a failover must not.
        self._closings: Batcher[redis.asyncio.Redis, None] = Batcher("close Redis pools", _close, 100)

    async def primary(self, tag: str) -> Address:
        if not self._primaries or (self._in_doubt and not self._lookups_fail):
            await self._lookups.submit(None)
        elif time.monotonic() - self._looked_up_at > _LOOKUP_SECONDS:
            # Nobody waits for it, as a sentinel may be frozen while its primary works.
            self._looked_up_at = time.monotonic()
            self._lookups.submit(None)
        place = bisect_right(self._primaries, key_slot(tag.encode()), key=lambda entry: entry[0])
        return self._primaries[place - 1][1]

    def doubt_primaries(self) -> None:
        self._in_doubt = True

    async def execute(self, commands: Sequence[Command]) -> list[Any]:
        """One pipeline to each primary."""
        places: dict[Address, list[int]] = defaultdict(list)
        for place, command in enumerate(commands):
            places[await self.primary(command.tag)].append(place)

        replies: list[Any] = [None] * len(commands)
        for address, own in places.items():
            try:
                answers = await self._pipeline(self._server(address), [commands[place] for place in own])
            except RedisDown:
                self.doubt_primaries()
                raise
            for place, answer in zip(own, answers, strict=True):
                replies[place] = answer
        return replies

    async def _pipeline(self, server: redis.asyncio.Redis, commands: Sequence[Command]) -> list[Any]:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                try:
                    return await _send(server, commands)
                except NoScriptError:
                    # Our scripts are all safe to repeat, should some of the pipeline have run.
                    for script in {command.script for command in commands if command.script}:
                        await server.execute_command("SCRIPT", "LOAD", script.source)
                    return await _send(server, commands)
        except (RedisError, OSError) as error:
            raise _failure(error) from None

    async def _look_up(self, calls: list[None]) -> list[None]:
        failure = RedisDown("no server was named")
        for seed in list(self._seeds):
            try:
                self._primaries = await self._ask(seed)
            except RedisDown as error:
                failure = error
            else:
                # The one that answered is asked first next time; a cluster's seeds may all have left it.
                found = [address for _, address in self._primaries if self.url.mode == "cluster"]
                self._seeds = list(dict.fromkeys([seed, *found, *self.url.seeds]))
                self._looked_up_at, self._in_doubt, self._lookups_fail = time.monotonic(), False, False
                self._keep_only({*self._seeds, *(address for _, address in self._primaries)})
                return calls
        if not self._primaries:
            raise failure
        if not self._lookups_fail:
            logger.warning(
                "keeping to the known Redis primaries, since we cannot ask for news of them: %s", failure
            )
        self._lookups_fail = True
        return calls

    async def _ask(self, seed: Address) -> list[tuple[int, Address]]:
        if self.url.mode == "sentinel":
            ask = Command("", ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.url.service))
            try:
                (found,) = await self._pipeline(self._server(seed, sentinel=True), [ask])
            except WrongPassword:
                raise RedisRefused(
                    "the sentinel's password is wrong or missing: give ?sentinel_password=PASSWORD"
                ) from None
            if not found:
                raise RedisRefused(f"the sentinel knows no primary named {self.url.service!r}")
            return [(0, Address(found[0].decode(), int(found[1])))]
        if self.url.mode == "cluster":
            (ranges,) = await self._pipeline(self._server(seed), [Command("", ("CLUSTER", "SLOTS"))])
            if not ranges:
                raise RedisDown("the cluster has no slots assigned")
            if any(primary[0] == b"?" for _, _, primary, *_ in ranges):
                raise RedisRefused("a server of the cluster has no name: set its cluster-announce-hostname")
            return sorted(
                (first, Address(host.decode() if host else seed.host, port))
                for first, _, (host, port, *_), *_ in ranges
            )
        return [(0, seed)]

    def _server(self, address: Address, *, sentinel: bool = False) -> redis.asyncio.Redis:
        if (address, sentinel) not in self._servers:
            url = self.url
            options: dict[str, Any] = {"username": url.username, "password": url.password, "db": url.db}
            if sentinel:
                options = {name: url.options.get(f"sentinel_{name}") for name in ("username", "password")}
            if url.tls:
                files = {name: value for name, value in url.options.items() if name.startswith("ssl_")}
                options |= files | {"connection_class": redis.asyncio.SSLConnection}
            # A pool made by hand retries nothing, and waits when it is full.
            pool = redis.asyncio.BlockingConnectionPool(
                max_connections=16, host=address.host, port=address.port, protocol=2, **options
            )
            self._servers[address, sentinel] = redis.asyncio.Redis.from_pool(pool)
        return self._servers[address, sentinel]

    def _keep_only(self, addresses: set[Address]) -> None:
        for key in [key for key in self._servers if key[0] not in addresses]:
            self._closings.submit(self._servers.pop(key))

    async def close(self) -> None:
        await self._lookups.idle()
        self._keep_only(set())
        await self._closings.idle()


async def _close(servers: list[redis.asyncio.Redis]) -> list[None]:
    for server in servers:
        with suppress(RedisError, OSError):
            await server.aclose()
    return [None] * len(servers)


def _failure(error: Exception) -> RedisDown:
    # redis-py quotes the command, and with it users' text.
    message = str(error).rpartition("caused error: ")[2] or "it did not answer in time"
    for symptom, remedy in _REMEDIES.items():
        if symptom in message.lower():
            return RedisRefused(f"{remedy} ({message})")
    if isinstance(error, AuthenticationError):
        return WrongPassword(f"the password is wrong or missing ({message})")
    return (RedisRefused if isinstance(error, NoPermissionError) else RedisDown)(message)


async def _send(server: redis.asyncio.Redis, commands: Sequence[Command]) -> list[Any]:
    pipeline = server.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command.words)
    # Replies are taken as Redis gives them.
    pipeline.response_callbacks = {}  # pyright: ignore[reportAttributeAccessIssue]
    return await pipeline.execute()
