"""All the sessions of a node: opening them, keeping their time, and closing them."""

import asyncio
import time
from collections.abc import Callable, Collection
from typing import Any

from aiohttp import web

from ..content.standings import Standing
from ..protocol import limits
from ..protocol.errors import CloseCode
from . import commands, handshake, sse
from .access.caller import SIGNED_OUT, Caller
from .access.standings import refusal_of
from .link import Link
from .session import Host, Session, admit
from .takeover import AlreadyAnswered, take_over
from .websocket import WebSocket

_TICKS_A_TURN = 256


class Registry:
    def __init__(self, host: Host, admit: Callable[[int, int], None]) -> None:
        """`admit` is given a new connection's descriptor and the number of sessions, and may refuse."""
        self._host = host
        self._admit = admit
        host.guard.standings.on_change = self._enforce

    @property
    def sessions(self) -> Collection[Session]:
        return self._host.sessions

    def __len__(self) -> int:
        return len(self._host.sessions)

    def open_socket(self, request: web.Request) -> web.StreamResponse:
        headers, format = handshake.negotiate(request.headers)
        self._host.guard.rates.spend("connect", None, request.remote)
        link = WebSocket(format, commands.execute, limits.COMMAND_BYTES)
        early = self._take(request, "101 Switching Protocols", headers, link)
        session = Session(self._host, link, request.remote)
        if self._host.guard.tokens.public:
            session.sign_in(SIGNED_OUT)
        if early:
            link.data_received(early)
        return AlreadyAnswered()

    async def open_event_stream(
        self, request: web.Request, caller: Caller, channel: str, since: str | None, headers: dict[str, str]
    ) -> web.StreamResponse:
        self._host.guard.rates.spend("connect", caller, request.remote)
        admission = await admit(self._host.streams, caller, [channel], since)
        await self._host.guard.standings.check(caller)
        self._host.require_room(caller)
        self._take(request, "200 OK", sse.HEADERS | headers, link := sse.EventStream())
        session = Session(self._host, link, request.remote)
        session.sign_in(caller)
        session.subscribe(None, caller, admission)
        return AlreadyAnswered()

    def _take(self, request: web.Request, status: str, headers: dict[str, str], link: Link[Any]) -> bytes:
        if socket := request.get_extra_info("socket"):
            self._admit(socket.fileno(), len(self))
        return take_over(request, status, headers, link)

    def _enforce(self, standing: Standing) -> None:
        for session in list(self._host.roster.of(standing.id)):
            if session.caller and (refusal := refusal_of(session.caller, standing)):
                session.link.close(CloseCode.of(refusal), refusal.message)

    async def keep_time(self) -> None:
        """One sweep serves every session's heartbeat and deadlines, in place of a timer for each."""
        while True:
            await asyncio.sleep(min(0.5, self._host.heartbeat_seconds / 4))
            now = time.monotonic()
            for count, session in enumerate([s for s in self._host.sessions if s.tick_at <= now], 1):
                if session.link.open:
                    session.tick(now)
                if count % _TICKS_A_TURN == 0:
                    await asyncio.sleep(0)

    def close_all(self, reason: str) -> None:
        for session in list(self._host.sessions):
            session.link.close(CloseCode.RECONNECT, reason)
