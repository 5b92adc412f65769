"""The publish gate: asks the operator's webhook about each held item, and applies its verdict."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
from prometheus_client import Counter
from sqlalchemy import Connection

from ..content import comment_rows, comments, holds, items, post_rows, posts
from ..content.holds import Hold
from ..content.items import Actor, Ruling
from ..content.visibility import MODERATOR
from ..protocol.codec import JSON
from ..protocol.editing import Verdict
from ..protocol.errors import Refusal
from ..store.database import Database, Unavailable
from ..store.transaction import Transaction
from ..store.writer import Writer, one_by_one
from .webhooks import Webhook, WebhookFailed

logger = logging.getLogger(__name__)

CALLS = Counter("feedline_gate_calls", "Calls to the publish gate.", ["result"])

_CALLS_AT_ONCE = 64
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 60


class PublishGate:
    def __init__(
        self, database: Database, writer: Writer, webhook: Webhook, clock: Callable[[], float]
    ) -> None:
        self._database = database
        self._writer = writer
        self._webhook = webhook
        self._clock = clock
        self._failing = False

    async def ask_about_due(self) -> None:
        """A slow answer holds up no other item."""
        asking: dict[int, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as calls:
            while True:
                asking = {item: call for item, call in asking.items() if not call.done()}
                now, room = int(self._clock() * 1e6), _CALLS_AT_ONCE - len(asking)
                for hold in await self._database.read(holds.due, now, list(asking), room):
                    asking[hold.item] = calls.create_task(self._ask(hold), name="ask the publish gate")
                if not asking:
                    return
                await asyncio.wait(asking.values(), timeout=0.1, return_when=asyncio.FIRST_COMPLETED)

    async def _ask(self, hold: Hold) -> None:
        with suppress(Unavailable):
            if verdict := await self._verdict(hold):
                await self._writer.submit(_apply, (hold, verdict))
            else:
                wait = min(_LAST_RETRY_SECONDS, _FIRST_RETRY_SECONDS * 2 ** min(hold.tries, 16))
                due_at = int((self._clock() + wait) * 1e6)
                await self._database.write(partial(holds.postpone, hold=hold, due_at=due_at))

    async def _verdict(self, hold: Hold) -> Verdict | None:
        if not (shown := await self._database.read(_shown, hold)):
            return None
        kind = "post.held" if hold.item == hold.post else "comment.held"
        try:
            answer = await self._webhook.send(f"{hold.item}-{hold.ticket}", kind, msgspec.Raw(shown))
            verdict: Verdict = JSON.decode(answer, Verdict)
        except (WebhookFailed, Refusal) as error:
            if not self._failing:
                logger.warning("the publish gate gave no verdict, so items stay held: %s", error)
            self._failing = True
            CALLS.labels("failed").inc()
            return None
        self._failing = False
        CALLS.labels(verdict.verdict).inc()
        return verdict


def _shown(connection: Connection, hold: Hold) -> bytes | None:
    found = (
        post_rows.show(connection, post_rows.load(connection, [hold.item]))
        if hold.item == hold.post
        else comment_rows.show(connection, list(comment_rows.load(connection, [hold.item]).values()))
    )
    return msgspec.json.encode(found[0]) if found else None


@one_by_one
def _apply(transaction: Transaction, answer: tuple[Hold, Verdict]) -> None:
    hold, verdict = answer
    connection = transaction.connection
    item = items.load(connection, [hold.item]).get(hold.item)
    if item and verdict.verdict == "allow" and not item.is_post and item.post_status != "live":
        # Nobody could be told of it now, and nobody would be later.
        holds.postpone(connection, hold, holds.UNTIL_POST_IS_LIVE)
    elif holds.postpone(connection, hold, holds.LEFT_TO_BACKEND) and verdict.verdict != "later":
        status = "live" if verdict.verdict == "allow" else "removed"
        ruling = Ruling(Actor(MODERATOR, moderator=True), str(hold.item), status, verdict.labels)
        (posts.moderate if hold.item == hold.post else comments.moderate)(transaction, [ruling])
