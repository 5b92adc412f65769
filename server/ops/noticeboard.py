"""How an operator reaches every node: by notices in the table of leases.

They need neither Redis nor working delivery, leave nothing in the event log, and expire by themselves.
"""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec
from sqlalchemy import Connection

from ...store import leases
from ...store.database import Database, Unavailable
from .drain import Drain
from .inspection import Question

Answer = TypeVar("Answer")

_NOTICE = "notice:"
_DRAIN = "drain:"
_LOOK_SECONDS = 0.25
_PATIENCE_SECONDS = 2
# An order to drain stands until it is withdrawn. A server that starts again has another id.
_FOR_EVER_SECONDS = 1e9


class Noticeboard:
    def __init__(
        self, database: Database, node: str, server: str, answer: Callable[[Question], object], drain: Drain
    ) -> None:
        """The workers on one port are one `server`, and drain together."""
        self._database = database
        self._node = node
        self._server = server
        self._answer = answer
        self._drain = drain
        self._answered: set[str] = set()
        self._looking = asyncio.Lock()

    async def ask(self, question: Question, peers: Collection[str], shape: type[Answer]) -> dict[str, Answer]:
        """The answers of those peers that give one in time."""
        if not peers:
            return {}
        key = f"{self._node}:{secrets.token_hex(6)}"
        await self._database.write(partial(_pin, _NOTICE + key, key, question))

        deadline = time.monotonic() + _PATIENCE_SECONDS
        notes: dict[str, str] = {}
        while set(peers) - notes.keys() and time.monotonic() < deadline:
            await asyncio.sleep(_LOOK_SECONDS / 3)
            notes = await self._database.read(leases.running, f"answer:{key}:")

        def clear(connection: Connection) -> None:
            for name in _NOTICE + key, *(f"answer:{key}:{node}" for node in notes):
                leases.release(connection, name)

        await self._database.write(clear)
        return {node: msgspec.json.decode(note, type=shape) for node, note in notes.items()}

    async def order_drain(self, server: str, *, wanted: bool) -> None:
        key = _DRAIN + server
        if wanted:
            order = partial(leases.hold, name=_NOTICE + key, holder=key, seconds=_FOR_EVER_SECONDS)
            await self._database.write(order)
        else:
            await self._database.write(partial(leases.release, name=_NOTICE + key))
        await self._look()

    async def run(self) -> None:
        while True:
            with suppress(Unavailable):
                await self._look()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _look(self) -> None:
        # An older look must not undo a newer.
        async with self._looking:
            notices = await self._database.read(leases.running, _NOTICE)
            if _DRAIN + self._server in notices:
                self._drain.begin()
            else:
                self._drain.call_off()

            self._answered &= notices.keys()
            for key, note in notices.items():
                if key not in self._answered and not key.startswith((_DRAIN, self._node)):
                    self._answered.add(key)
                    answer = self._answer(msgspec.json.decode(note, type=Question))
                    await self._database.write(
                        partial(_pin, f"answer:{key}:{self._node}", self._node, answer)
                    )


def _pin(name: str, holder: str, content: object, connection: Connection) -> None:
    leases.hold(connection, name, holder, _PATIENCE_SECONDS + 1, msgspec.json.encode(content).decode())
