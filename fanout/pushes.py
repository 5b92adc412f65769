"""Hands notifications to the host's mobile push. It keeps its own place, so nothing else waits for it."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import msgspec
from prometheus_client import Counter
from sqlalchemy import Connection

from ..content import notification_rows, notifications
from ..content.notifications import Notice
from ..protocol.position import Position
from ..store import log, readers
from ..store.database import Database
from ..store.tables import OPEN
from .webhooks import Webhook, WebhookFailed

logger = logging.getLogger(__name__)

CALLS = Counter("feedline_push_calls", "Calls to the push webhook.", ["result"])

_NAME = "pushes"
_CALLS_AT_ONCE = 16
_FIRST_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 0.25, 30
# Nobody wants a phone to ring for older news than this.
_GIVE_UP_SECONDS = 24 * 3600


class _Call(NamedTuple):
    id: str
    data: dict[str, object]


class Pushes:
    def __init__(self, database: Database, webhook: Webhook, clock: Callable[[], float]) -> None:
        self._database = database
        self._webhook = webhook
        self._clock = clock
        # Those that were answered in a group in which another failed.
        self._done: set[str] = set()
        self._pause_seconds = 0.0
        self._paused_until = 0.0

    async def send_due(self) -> None:
        """Each try reads afresh, so a retry carries nothing that has since been deleted or hidden."""
        while time.monotonic() >= self._paused_until:
            after = await self._database.read(readers.position_of, _NAME)
            oldest = int((self._clock() - _GIVE_UP_SECONDS) * 1e6)
            calls, through = await self._database.read(_due, after, oldest)
            self._done &= {call.id for call in calls}
            if through == after:
                return
            failures = await asyncio.gather(*(self._send(c) for c in calls if c.id not in self._done))
            if failure := next(filter(None, failures), None):
                return self._pause(failure)
            self._pause_seconds = 0
            await self._database.write(partial(readers.advance, name=_NAME, position=through))

    async def _send(self, call: _Call) -> WebhookFailed | None:
        try:
            await self._webhook.send(call.id, "notification.created", call.data)
        except WebhookFailed as error:
            CALLS.labels("failed").inc()
            return error
        CALLS.labels("done").inc()
        self._done.add(call.id)
        return None

    def _pause(self, failure: WebhookFailed) -> None:
        if not self._pause_seconds:
            logger.warning("the push webhook failed, and is tried again for up to a day: %s", failure)
        self._pause_seconds = min(2 * self._pause_seconds or _FIRST_PAUSE_SECONDS, _MAX_PAUSE_SECONDS)
        self._paused_until = time.monotonic() + self._pause_seconds


def _due(connection: Connection, after: Position | None, oldest: int) -> tuple[list[_Call], Position]:
    """It follows the notifications, not the log, so only the seq of its position matters."""
    if after is None:
        return [], log.read_head(connection)
    pairs = notification_rows.recipients(connection, (after.seq + 1, ""), OPEN)
    groups = ((seq, [person for _, person in own]) for seq, own in groupby(pairs, itemgetter(0)))
    people = dict(islice(groups, _CALLS_AT_ONCE))
    if len(pairs) == notification_rows.RECIPIENTS_A_PAGE:
        # The page may have cut this one short.
        people.pop(pairs[-1][0], None)
    if not people:
        return [], after

    rows = notification_rows.load(connection, [(seq, own[0]) for seq, own in people.items()])
    shown = notification_rows.show(connection, [row for row in rows if row.created_at > oldest])
    # Checked after the text is read, so that no edit from after a block gets past it.
    allowed = notifications.allowed(
        connection, [Notice(row.kind, row.item, people[row.seq]) for row in shown]
    )
    calls = [
        _Call(
            f"{row.seq}-{row.created_at}",
            {"notification": msgspec.to_builtins(notification) | {"read": False}, "users": allowed[place][1]},
        )
        for place, (row, notification) in enumerate(shown.items())
        if place in allowed
    ]
    return calls, Position(max(people), 0)
