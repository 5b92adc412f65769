"""What posts and comments have in common: one space of ids and foreign ids, and who may touch them."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec import UNSET, UnsetType
from sqlalchemy import ColumnElement, CompoundSelect, Connection, func, literal, null, select, union_all

from ..protocol.errors import Refusal
from ..protocol.models import Status
from ..protocol.names import community_source
from ..store.dialects import among
from ..store.log import Event, Gate
from ..store.tables import comments, communities, posts
from ..store.times import to_microseconds
from ..store.transaction import SERIAL_BITS, RequestMark, Transaction
from .visibility import MODERATOR, Viewer, load_one_toward, shows_status

FOREIGN_PREFIX = "ext:"
# A source of every `refresh` of comments, by which the latest is found.
COMMENTS_REFRESHED = "refreshed"

_ID = re.compile(r"0|[1-9][0-9]{0,18}")
# A backend's clock may run ahead, but an item from the far future would sit on top of every page.
_MAX_SECONDS_AHEAD = 24 * 3600


class Actor(NamedTuple):
    user: str
    # The backend, acting as itself, may see and change anything.
    moderator: bool = False
    # Whether what they write is held for the publish gate.
    screened: bool = False
    # The backend's own name, when it acts for `user`.
    agent: str | None = None

    @property
    def viewer(self) -> str:
        return MODERATOR if self.moderator else self.user


class Deletion(NamedTuple):
    actor: Actor
    reference: str


class Ruling(NamedTuple):
    actor: Actor
    reference: str
    status: Status
    labels: list[str] | UnsetType = UNSET
    # That of the text which was judged.
    edited_at: datetime | UnsetType | None = UNSET

    def columns(self, edited_at: int | None) -> dict[str, str]:
        """What it sets on an item that was last edited then."""
        if self.edited_at is not UNSET and (self.edited_at and to_microseconds(self.edited_at)) != edited_at:
            raise Refusal("conflict", "it has been edited since that `edited_at`: read it again")
        labels = {} if self.labels is UNSET else {"labels": msgspec.json.encode(self.labels).decode()}
        return {"status": self.status, **labels}


class Item(NamedTuple):
    id: int
    # Its own id, if it is a post.
    post: int
    foreign_id: str | None
    status: str
    post_status: str
    gate: Gate

    @property
    def is_post(self) -> bool:
        return self.id == self.post

    def is_open_to(self, viewer: Viewer) -> bool:
        """Whether it can be voted on and replied to."""
        return self.status == self.post_status == "live" and viewer.admits(self.gate)


class Origin(NamedTuple):
    """What a backend may say of an item that it mirrors, and the key of the request that makes one."""

    foreign_id: str | None = None
    created_at: int | None = None
    mark: RequestMark | None = None

    @classmethod
    def checked(
        cls, foreign_id: str | None, created_at: datetime | None, mark: RequestMark | None, now: float
    ) -> "Origin":
        time = created_at and to_microseconds(created_at)
        if time is not None and not 0 <= time <= (now + _MAX_SECONDS_AHEAD) * 1e6:
            raise Refusal("invalid_request", "`created_at` must lie between 1970 and a day from now")
        return cls(foreign_id, time, mark)

    def stamp(self, transaction: Transaction) -> tuple[int, int]:
        """A new id, and the time of creation."""
        created_at = transaction.now() if self.created_at is None else self.created_at
        return transaction.new_id(created_at), created_at


def _items(key: str) -> CompoundSelect[*tuple[Any, ...]]:
    p, c = posts.c, comments.c
    in_community = communities.c.source == literal(community_source("")) + p.community
    private = func.coalesce(communities.c.private, False)

    def wanted(column: ColumnElement[Any]) -> ColumnElement[bool]:
        return column.is_not(None) & among("keys", column)

    return union_all(
        select(p.id, p.id, p.foreign_id, p.status, p.status, p.author, null(), p.community, private)
        .outerjoin_from(posts, communities, in_community)
        .where(wanted(p[key])),
        select(c.id, c.post, c.foreign_id, c.status, p.status, c.author, p.author, p.community, private)
        .join_from(comments, posts, p.id == c.post)
        .outerjoin(communities, in_community)
        .where(wanted(c[key])),
    )


_BY_ID, _BY_FOREIGN_ID = _items("id"), _items("foreign_id")


def id_of(reference: str) -> int | None:
    return int(reference) if _ID.fullmatch(reference) and int(reference) < 2**63 else None


def missing(what: str, reference: str) -> Refusal:
    """One that is hidden looks like this too."""
    return Refusal("not_found", f"there is no {what} {reference[:60]!r}")


def _read(connection: Connection, query: CompoundSelect[*tuple[Any, ...]], keys: list[Any]) -> list[Item]:
    if not keys:
        return []
    rows = connection.execute(query, {"keys": keys}).all()
    return [Item._make((*row[:5], Gate._make(row[5:]))) for row in rows]


def load(connection: Connection, ids: Collection[int]) -> dict[int, Item]:
    return {item.id: item for item in _read(connection, _BY_ID, list(ids))}


def locate(connection: Connection, references: Collection[str]) -> dict[str, Item]:
    """A reference is an id, or `ext:` and a foreign id. Those that name nothing are left out."""
    ids = [item for item in map(id_of, references) if item is not None]
    foreign = [each.removeprefix(FOREIGN_PREFIX) for each in references if each.startswith(FOREIGN_PREFIX)]
    found = {str(item.id): item for item in _read(connection, _BY_ID, ids)}
    return found | {
        f"{FOREIGN_PREFIX}{item.foreign_id}": item for item in _read(connection, _BY_FOREIGN_ID, foreign)
    }


def own(connection: Connection, actor: Actor, what: str, reference: str, *, to_delete: bool = False) -> Item:
    """The post or comment that the actor means to change. Authors can always delete their own words."""
    item = locate(connection, [reference]).get(reference)
    if item is None or item.is_post != (what == "post") or item.status == "deleted":
        raise missing(what, reference)
    if actor.moderator or (to_delete and item.gate.author == actor.user):
        return item

    shown = shows_status(item.status, item.gate.author, actor.user) and (
        item.is_post or item.post_status == "live"
    )
    if not (shown and load_one_toward(connection, actor.user, item.gate).admits(item.gate)):
        raise missing(what, reference)
    if item.gate.author != actor.user:
        raise Refusal("forbidden", f"only its author may change a {what}")
    return item


def known_foreign_ids(connection: Connection, origins: Sequence[Origin]) -> set[str | None]:
    foreign_ids = [origin.foreign_id for origin in origins if origin.foreign_id]
    return {item.foreign_id for item in _read(connection, _BY_FOREIGN_ID, foreign_ids)}


def resent(connection: Connection, actor: Actor, what: str, foreign_id: str | None) -> Item:
    """The item that a known foreign id names, if this request may update it."""
    (item,) = _read(connection, _BY_FOREIGN_ID, [foreign_id])
    if item.is_post != (what == "post"):
        raise Refusal(
            "conflict", f"the foreign_id {foreign_id!r} is not a {what}'s: posts and comments share them"
        )
    # An imported blank keeps its foreign id, so that a second import knows it.
    if item.status == "deleted":
        raise Refusal("conflict", f"the foreign_id {foreign_id!r} belongs to a deleted {what}")
    if item.gate.author != actor.user and not actor.moderator:
        raise Refusal("conflict", f"the foreign_id {foreign_id!r} belongs to another author's {what}")
    return item


def unannounced(transaction: Transaction, item: int, shown: object, mark: RequestMark | None) -> Event:
    """The answer to a write that gives subscribers nothing. With a key it is logged all the same, so
    that a late retry cannot undo a later edit."""
    data = msgspec.json.encode(shown)
    return (
        transaction.log("note", [], data, item=item, mark=mark)
        if mark
        else Event(0, 0, "note", [], data=data)
    )


class _HasId(Protocol):
    id: int


def make_ids_unique(connection: Connection, rows: Sequence[_HasId]) -> None:
    """An id repeats only for a given time, two million items later. The next millisecond will do."""
    while taken := load(connection, [row.id for row in rows]):
        for row in rows:
            row.id += (row.id in taken) << SERIAL_BITS
