"""What a node knows of revocations and suspensions, and how it is sure to know them in time.

Streams learn of one from the hub, before any later event is sent. Requests read only memory, which is
trusted for a short while after it was last checked against the database. A change is not answered until
that while has passed, so by then every node knows of it, or will look before it lets anyone in.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from ...channels.batch import Batch
from ...channels.hub import Hub
from ...channels.streams import Streams
from ...content import standings
from ...content.standings import SOURCE, Amendment, Standing
from ...protocol.errors import Refusal
from ...protocol.position import Position
from ...store import log
from ...store.batcher import Batcher
from ...store.database import Database, Unavailable
from ...store.writer import Writer
from .caller import Caller

_TRUST_SECONDS = 0.5
# Trust is renewed before it runs out, so that no caller waits.
_POLL_SECONDS = 0.4
_MAX_HELD = 100_000


class _News(NamedTuple):
    head: Position
    standings: list[Standing]
    # Whether they replace all that is held.
    afresh: bool


class _Sentry:
    """A member of a hub that is flushed before the others."""

    def __init__(self, hub: Hub, learn: Callable[[Iterable[Standing]], None]) -> None:
        self.due: Batch | None = None
        self._learn = learn
        hub.join(self, [SOURCE])
        hub.first.append(self)

    def flush(self) -> None:
        if batch := self.due:
            self.due = None
            self._learn(each for event in batch.events for each in standings.decode(event.data))

    def show(self, state: Batch) -> None:
        """Its route has no state."""


class Standings:
    def __init__(self, database: Database, writer: Writer, streams: Streams) -> None:
        self.on_change: Callable[[Standing], None] = lambda _: None
        self._database = database
        self._writer = writer
        self._streams = streams
        self._held: dict[str, Standing] = {}
        # The highest bar of those that did not fit. Only a token from before it is looked up.
        self._horizon = -math.inf
        self._position: Position | None = None
        self._trusted_until = -math.inf
        self._reads: Batcher[None, None] = Batcher("read standings", self._read, 100_000)
        self._lookups: Batcher[str, Standing] = Batcher(
            "look up standings", partial(database.read, _look_up), 1_000
        )

    async def open(self) -> None:
        """Before delivery starts, so that each change is either read here or comes by the hubs."""
        for tail in self._streams.tails:
            _Sentry(tail.hub, self._learn)
        await self._reads.submit(None)

    async def run(self) -> None:
        for tail in self._streams.tails:
            await self._streams.listen(tail, [SOURCE], None)
        while True:
            with suppress(Unavailable):
                await self._reads.submit(None)
            await asyncio.sleep(_POLL_SECONDS)

    async def revoke(self, user: str) -> None:
        """Returns no sooner than the next whole second, so that the `iat` of any token made then is later."""
        now = time.time()
        await self._amend(Amendment(user, revoked_at=int(now * 1e6)))
        await asyncio.sleep(min(1, math.floor(now) + 1.01 - time.time()))

    async def suspend(self, user: str, *, suspended: bool) -> None:
        await self._amend(Amendment(user, suspended=suspended))

    def is_clear(self, caller: Caller) -> bool:
        """Whether `check` would pass without waiting or looking further, as it does for nearly everyone."""
        return (
            time.monotonic() <= self._trusted_until
            and caller.issued_at > self._horizon
            and caller.holder not in self._held
            and caller.user not in self._held
        )

    async def check(self, caller: Caller, *, writing: bool = False) -> None:
        """What it finds still holds when it returns, so a session that signs in at once misses nothing."""
        if caller.user is None or caller.holder is None or self.is_clear(caller):
            return
        if time.monotonic() > self._trusted_until:
            await self._catch_up(writing)
        users = (caller.holder, caller.user) if caller.delegated else (caller.holder,)
        if not caller.issued_at > self._horizon and self._horizon > -math.inf:
            for standing in await asyncio.gather(*map(self._lookups.submit, users)):
                if refusal := refusal_of(caller, standing):
                    raise refusal
        for user in users:
            if (standing := self._held.get(user)) and (refusal := refusal_of(caller, standing)):
                raise refusal

    async def _amend(self, amendment: Amendment) -> None:
        await self._writer.submit(standings.amend, amendment)
        # The loop's timers are only exact to a millisecond or so.
        await asyncio.sleep(_TRUST_SECONDS * 1.02)

    async def _catch_up(self, writing: bool) -> None:
        """Without a database, reading goes on by what is held, as it does for pages."""
        with nullcontext() if writing else suppress(Unavailable):
            await self._reads.submit(None)

    async def _read(self, calls: list[None]) -> list[None]:
        began = time.monotonic()
        self._position, found, afresh = await self._database.read(_news, self._position)
        if afresh:
            self._held, self._horizon = {}, -math.inf
        self._learn(found)
        self._trusted_until = began + _TRUST_SECONDS
        return calls

    def _learn(self, found: Iterable[Standing]) -> None:
        for standing in found:
            if (held := self._held.get(standing.id)) is None or held.seq < standing.seq:
                self._held[standing.id] = standing
                self.on_change(standing)
        if len(self._held) > _MAX_HELD:
            ranked, kept = sorted(self._held.values(), key=attrgetter("bar"), reverse=True), _MAX_HELD // 2
            self._held = {each.id: each for each in ranked[:kept]}
            self._horizon = max(self._horizon, ranked[kept].bar)


def refusal_of(caller: Caller, standing: Standing) -> Refusal | None:
    """The standing is that of the token's holder, or of the user whom it acts for."""
    if standing.suspended:
        return Refusal("suspended", f"the user {standing.id[:60]!r} is suspended")
    if standing.id == caller.holder and standing.revoked_at and not caller.issued_at > standing.bar:
        return Refusal("token_revoked", "this user's tokens were revoked: one with a later `iat` is needed")
    return None


def _news(connection: Connection, position: Position | None) -> _News:
    if (head := log.read_head(connection)) == position:
        return _News(head, [], False)
    if position and log.held(connection, [position]) == {position}:
        changed = standings.changed_after(connection, position.seq, _MAX_HELD + 1)
        if len(changed) <= _MAX_HELD:
            return _News(head, changed, False)
    # One more than fits, so that the horizon is set above all that are left unread.
    return _News(head, standings.changed_after(connection, 0, _MAX_HELD + 1), True)


def _look_up(connection: Connection, users: list[str]) -> list[Standing]:
    found = standings.load(connection, users)
    return [found[user] for user in users]
