"""An edit of tags is one event, which is `created` where the post enters and `deleted` where it leaves.

Beside the sources before and after, the event names each that was entered or left once more, with a prefix,
and again with the post's id, by which they are found without reading the post's events.
"""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import Connection, bindparam, delete, select

from ..protocol.errors import Refusal
from ..protocol.names import tag_source
from ..store.dialects import among
from ..store.log import Event
from ..store.tables import event_sources
from ..store.transaction import Transaction

_ENTERED, _LEFT = "entered:", "left:"
# The most that a post may have had within the log's retention. Its deletion is told to them all.
_MAX_TAGS = 200

_source = event_sources.c.source
_FORGET = delete(event_sources).where(among("sources", _source))
_BETWEEN = select(_source).where(_source > bindparam("above"), _source < bindparam("below"))


def require_room(transaction: Transaction, post: int, before: list[str], after: list[str]) -> None:
    if before == after:
        return
    had = {*before, *former_sources(transaction, post)}
    tags = [each for each in had.union(after) if each.startswith(tag_source(""))]
    if len(tags) > _MAX_TAGS and not had.issuperset(after):
        raise Refusal(
            "too_many",
            f"a post may have had at most {_MAX_TAGS} different `tags` within the event log's retention",
        )


def sources_of_edit(connection: Connection, post: int, before: list[str], after: list[str]) -> list[str]:
    entered, left = (
        [each for each in one if each not in other] for one, other in [(after, before), (before, after)]
    )
    if had := [f"had:{post}:{each}" for each in entered + left]:
        # Only the latest of each is needed, so going to and fro adds nothing to read.
        connection.execute(_FORGET, {"sources": had})
    return [*after, *left, *(_ENTERED + each for each in entered), *(_LEFT + each for each in left), *had]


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
    # A semicolon sorts just after a colon.
    had = transaction.connection.scalars(_BETWEEN, {"above": f"had:{post}:", "below": f"had:{post};"})
    return {each.split(":", 2)[2] for each in had}
