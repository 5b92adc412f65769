"""What a route's handler is given, and what it may give back."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from aiohttp import web

from ...content.idempotency import mark_of
from ...content.items import Actor, Origin, Ruling
from ...fanout.pings import Pings
from ...fanout.probe import Probe
from ...feeds.history import History
from ...feeds.notifications import Notifications
from ...feeds.pages import Pages
from ...feeds.people import People
from ...feeds.reputations import Reputations
from ...feeds.search import Search
from ...feeds.threads import Threads
from ...protocol import limits
from ...protocol.errors import Refusal
from ...protocol.models import StatusChange
from ...sessions.access.caller import Caller
from ...sessions.access.guard import Guard
from ...sessions.access.origins import Origins
from ...sessions.registry import Registry
from ...store.database import Database
from ...store.transaction import RequestMark
from ...store.writer import Writer
from ..media import Images
from ..ops.console import Console
from ..settings import Settings

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    settings: Settings
    clock: Callable[[], float]
    database: Database
    writer: Writer
    guard: Guard
    origins: Origins
    pages: Pages
    search: Search
    threads: Threads
    pings: Pings
    images: Images
    history: History
    people: People
    notifications: Notifications
    reputations: Reputations
    registry: Registry
    probe: Probe
    console: Console


class Call(NamedTuple):
    node: Services
    caller: Caller
    request: web.Request
    content: bytes

    def idempotency_mark(self) -> RequestMark | None:
        if (key := self.request.headers.get("Idempotency-Key")) is None:
            return None
        if not 0 < len(key) <= limits.NAME_CHARS:
            raise Refusal("invalid_request", f"Idempotency-Key must have 1 to {limits.NAME_CHARS} characters")
        return mark_of(self.caller.require_user(), key, self.request.path, self.content)

    def site_url(self) -> str:
        if not self.request.host.isascii():
            raise Refusal("invalid_request", "the Host header must be ASCII")
        return (self.node.settings.public_url or f"{self.request.scheme}://{self.request.host}").rstrip("/")

    def origin(self, foreign_id: str | None, created_at: datetime | None) -> Origin:
        if foreign_id is not None or created_at is not None:
            self.caller.require_backend("give a `foreign_id` or a `created_at`")
        return Origin.checked(foreign_id, created_at, self.idempotency_mark(), self.node.clock())

    def author(self) -> Actor:
        """The backend's own words pass the publish gate, since it may overrule that anyway."""
        actor = self.caller.actor()
        return actor._replace(screened=bool(self.node.settings.gate_url) and not actor.moderator)

    def ruling(self, reference: str, change: StatusChange) -> Ruling:
        self.caller.require_backend("moderate")
        return Ruling(
            Actor(self.caller.require_user(), moderator=True),
            reference,
            change.status,
            change.labels,
            change.edited_at,
        )


class Encoded(NamedTuple, Generic[T]):
    """An answer of type T that is already JSON."""

    json: bytes
    status: int
