"""An edit of tags is one event, which is `created` where the post enters and `deleted` where it leaves.

Beside the sources before and after, the event names each that was entered or left once more, with a prefix.
"""

from collections.abc import Collection
from typing import Literal

import orjson
from sqlalchemy import select

from ..store.log import Event
from ..store.tables import events
from ..store.transaction import Transaction

_ENTERED, _LEFT = "entered:", "left:"


def sources_of_edit(before: list[str], after: list[str]) -> list[str]:
    entered, left = (
        [each for each in one if each not in other] for one, other in [(after, before), (before, after)]
    )
    return [*after, *left, *(_ENTERED + each for each in entered), *(_LEFT + each for each in left)]


def moved(sources: list[str]) -> list[str]:
    """Those that an event's post entered or left."""
    return [each.partition(":")[2] for each in sources if each.startswith((_ENTERED, _LEFT))]


def type_through(event: Event, heard: Collection[str]) -> Literal["post.created", "post.deleted"] | None:
    """What an edit is to someone who hears it through these of its sources, if not an update."""
    if all(_ENTERED + source in event.sources for source in heard):
        return "post.created"
    return "post.deleted" if all(_LEFT + source in event.sources for source in heard) else None


def former_sources(transaction: Transaction, post: int) -> set[str]:
    """The edits of a post that goes are not replayed, so the sources that it left must be told again."""
    transaction.flush()
    edits = transaction.connection.scalars(select(events.c.sources).filter_by(item=post, type="post.updated"))
    return {source for sources in edits for source in moved(orjson.loads(sources))}
