"""Pages of an item's earlier versions."""

from typing import Any, Literal

import msgspec

from ..content import items, revisions
from ..content.listings import TOP
from ..content.revisions import Revision
from ..content.visibility import MODERATOR
from ..protocol.editing import CommentRevision, PostRevision
from ..protocol.errors import Refusal
from ..protocol.models import Media, Page, Paging
from ..store.database import Database
from ..store.log import read_head
from ..store.times import to_datetime
from .cursors import Cursors
from .threads import Threads

What = Literal["post", "comment"]


class History:
    def __init__(self, database: Database, threads: Threads, cursors: Cursors) -> None:
        self._database = database
        self._threads = threads
        self._cursors = cursors

    async def page(self, viewer: str | None, what: What, reference: str, paging: Paging) -> Page[Any]:
        name = f"revisions:{reference}"
        before = self._cursors.read(name, paging.after) if paging.after else TOP
        position = await self._database.read(read_head)
        found = await self._read(viewer, what, reference, before, paging.limit + 1)
        shown = [_shown(what, revision) for revision in found[: paging.limit]]
        return Page(
            shown,
            self._cursors.make(name, shown[-1].number) if found[paging.limit :] else None,
            str(position),
        )

    async def columns(self, viewer: str | None, what: What, reference: str, number: int) -> dict[str, Any]:
        """The edit that brings a revision back."""
        for revision in await self._read(viewer, what, reference, number + 1, 1):
            if revision.number == number:
                return revision.columns
        raise Refusal("not_found", f"this {what} has no revision {number}")

    async def _read(
        self, viewer: str | None, what: What, reference: str, before: int, limit: int
    ) -> list[Revision]:
        if not (item := (await self._database.read(items.locate, [reference])).get(reference)):
            raise items.missing(what, reference)
        privileged = viewer in (MODERATOR, item.gate.author)
        found = await self._database.read(revisions.before, item, before, limit, privileged=privileged)
        # Checked last, so that no edit from after a block gets past it.
        await (self._threads.post if what == "post" else self._threads.comment)(viewer, str(item.id))
        return found


def _shown(what: What, revision: Revision) -> CommentRevision:
    number, created_at, columns = revision
    if what == "comment":
        return CommentRevision(number, to_datetime(created_at), **columns)
    decoded: dict[str, Any] = {
        "media": msgspec.json.decode(columns["media"], type=list[Media]),
        "tags": msgspec.json.decode(columns["tags"]),
        "data": msgspec.Raw(columns["data"]),
    }
    return PostRevision(number, to_datetime(created_at), **columns | decoded)
