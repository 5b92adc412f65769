"""Routes notifications. One event serves many people, and the stored notifications say who they are."""

from collections.abc import AsyncIterator, Sequence
from itertools import groupby
from operator import itemgetter

from ..content import notification_rows
from ..protocol.names import notified_source
from ..store.database import Database
from ..store.log import Event
from .routing import Delivery, is_erased


async def to_notified(database: Database, events: Sequence[Event]) -> AsyncIterator[Delivery]:
    due = {e.seq: e for e in events if e.type == "notification.created" and not is_erased(e)}
    after = (min(due), "") if due else None
    while after:
        page = await database.read(notification_rows.recipients, after, max(due))
        for seq, pairs in groupby(page, itemgetter(0)):
            if seq in due:
                yield (due[seq],), [notified_source(user) for _, user in pairs]
        after = page[-1] if len(page) == notification_rows.RECIPIENTS_A_PAGE else None
