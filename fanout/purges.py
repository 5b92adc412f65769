"""Tells a CDN which pages show something that has since been edited or taken away.

What is new needs no purge: it appears when a page's `s-maxage` runs out, and on the stream at once.
"""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

import orjson
from prometheus_client import Counter
from sqlalchemy import Connection, bindparam, select

from ..content import items
from ..protocol.media import PATH
from ..protocol.names import EVERYONE, key_of
from ..protocol.position import Position
from ..store import log, readers
from ..store.database import Database
from ..store.dialects import among
from ..store.log import Event, Scan
from ..store.tables import events, head
from ..store.tables.uploads import upload_uses
from .webhooks import Webhook, WebhookFailed

logger = logging.getLogger(__name__)

CALLS = Counter("feedline_purge_calls", "Calls to the purge webhook.", ["result"])

_NAME = "purges"
_KINDS = (
    "post.updated",
    "post.deleted",
    "comment.updated",
    "comment.deleted",
    "community.changed",
    "relations.changed",
)
_PAGES = {
    "user": ["/v1/users/{}/posts"],
    "tag": ["/v1/tags/{}/posts"],
    "community": ["/v1/communities/{}/posts"],
    "comments": ["/v1/communities/{}/comments"],
    "thread": ["/v1/posts/{}", "/v1/posts/{}/comments"],
}
# By the strictest, by a browser's encodeURIComponent, by the Python client, and all that RFC 3986 allows.
_LEFT_UNESCAPED = "", "!'()*", ":", "!$&'()*+,;=:@"
_seq, _start = events.c.seq, bindparam("start", type_=events.c.seq.type)
_ends = (_seq == _start) | (_seq == select(head.c.seq).scalar_subquery())
_CHANGES = Scan(select(_seq).where(_seq >= _start, _ends | events.c.type.in_(_KINDS)), 200, 2 << 20)
# Past this many, all is purged instead.
_MAX_IMAGES = 1_000
_use = upload_uses.c
_IMAGES = select(_use.upload).distinct().limit(bindparam("limit"))
_IN_THREADS = _IMAGES.where(among("posts", _use.post))
_IN_COMMENTS = _IMAGES.where(among("comments", _use.post, _use.item))


class _Purge(NamedTuple):
    # Each with any query string.
    paths: list[str]
    everything: bool
    through: Position
    more: bool


class Purges:
    def __init__(self, database: Database, webhook: Webhook) -> None:
        self._database = database
        self._webhook = webhook
        self._failing = False

    async def send_due(self) -> None:
        """The position moves on only after the receiver has answered, so a failure is tried again."""
        more = True
        while more:
            after = await self._database.read(readers.position_of, _NAME)
            paths, everything, through, more = await self._database.read(_due, after)
            if (paths or everything) and not await self._send(
                {"paths": paths, "everything": everything}, after
            ):
                return
            if through != after:
                await self._database.write(partial(readers.advance, name=_NAME, position=through))

    async def _send(self, data: dict[str, object], after: Position | None) -> bool:
        message_id = hashlib.sha256(orjson.dumps([str(after), data])).hexdigest()[:32]
        try:
            await self._webhook.send(message_id, "pages.purge", data)
        except WebhookFailed as error:
            if not self._failing:
                logger.warning("the purge webhook failed, and is tried until it works: %s", error)
            self._failing = True
        else:
            self._failing = False
        CALLS.labels("failed" if self._failing else "done").inc()
        return not self._failing


def _due(connection: Connection, after: Position | None) -> _Purge:
    chunk = after and log.following(after, _CHANGES(connection, start=after.seq))
    if after is None or chunk is None:
        # If the position has gone, nobody knows what changed in between.
        return _Purge([], after is not None, log.read_head(connection), False)
    changes = [event for event in chunk.events if event.type in _KINDS]
    images = _images(connection, changes)
    everything = len(images) > _MAX_IMAGES or any(EVERYONE in event.sources for event in changes)
    return _Purge(
        _paths(connection, changes) + images[:_MAX_IMAGES],
        everything,
        chunk.events[-1].position if chunk.events else after,
        chunk.cut,
    )


def _paths(connection: Connection, changes: Sequence[Event]) -> list[str]:
    threads = {
        int(key_of(source)) for event in changes for source in event.sources if source.startswith("thread:")
    }
    foreign_ids = {post.id: post.foreign_id for post in items.load(connection, threads).values()}
    foreign_ids |= {e.item: orjson.loads(e.data)["foreign_id"] for e in changes if e.type == "post.deleted"}

    paths: set[str] = set()
    for event in changes:
        for kind, _, name in (source.partition(":") for source in event.sources):
            names = _spellings(name)
            if kind == "thread" and (foreign_id := foreign_ids.get(int(name))):
                names |= _spellings(items.FOREIGN_PREFIX + foreign_id)
                names |= {items.FOREIGN_PREFIX + each for each in _spellings(foreign_id)}
            paths |= {path.format(each) for path in _pages(event, kind) for each in names}
    return sorted(paths)


def _images(connection: Connection, changes: Sequence[Event]) -> list[str]:
    """Of what was held or removed. What was deleted has left no record of its images."""
    posts = [event.item for event in changes if event.type == "post.deleted"]
    comments = [
        (int(orjson.loads(event.data)["post_id"]), event.item)
        for event in changes
        if event.type == "comment.deleted"
    ]
    names: set[str] = set()
    if posts:
        names.update(connection.scalars(_IN_THREADS, {"posts": posts, "limit": _MAX_IMAGES + 1}))
    if comments:
        names.update(connection.scalars(_IN_COMMENTS, {"comments": comments, "limit": _MAX_IMAGES + 1}))
    return [PATH + name for name in sorted(names)]


def _pages(event: Event, kind: str) -> list[str]:
    """Those that show a source of this kind, with a gap for its name."""
    if event.type == "community.changed":
        return ["/v1/communities", "/v1/communities/{}"]
    if kind == "community" and event.type == "post.deleted":
        return [*_PAGES[kind], *_PAGES["comments"]]
    return _PAGES.get(kind, [])


def _spellings(name: str) -> set[str]:
    """An edge keeps a page under its URL as it was sent, and clients differ in what they escape."""
    return {quote(name, safe=safe) for safe in _LEFT_UNESCAPED}
