"""View pings. A node gathers them in memory, and writes the new views among them once a second."""

import asyncio
import hmac
import time
from contextlib import suppress
from itertools import islice

from prometheus_client import Counter

from ..content import viewing
from ..content.viewing import STEP_ROWS, Sighting
from ..protocol.errors import Refusal
from ..protocol.models import Post
from ..protocol.names import user_source
from ..store.database import Unavailable
from ..store.writer import Writer, one_by_one

PINGS = Counter("feedline_view_pings", "View pings.", ["result"])
VIEWS = Counter("feedline_views", "Views that were counted.")
_TAKEN, _IGNORED, _REFUSED = (PINGS.labels(result) for result in ("taken", "ignored", "refused"))

# About 30 MB. It fills only while the database is down.
_MAX_WAITING = 100_000

_record = one_by_one(viewing.record)


class Pings:
    def __init__(self, writer: Writer, secret: str, window_seconds: float, video_seconds: float) -> None:
        self._writer = writer
        self._key = hmac.digest(secret.encode(), b"viewers", "sha256")
        self._window_seconds = window_seconds
        self._video_seconds = video_seconds
        self._waiting: dict[tuple[int, str], Sighting] = {}

    def take(self, post: Post, user: str | None, address: str, watched_seconds: float) -> bool:
        """Tells whether the ping qualifies as a view."""
        if not viewing.qualifies(post, watched_seconds, self._video_seconds):
            _IGNORED.inc()
            return False

        key = int(post.id), self._stranger(address) if user is None else user_source(user)
        if key not in self._waiting:
            if len(self._waiting) >= _MAX_WAITING:
                _REFUSED.inc()
                raise Refusal("unavailable", "too many views are waiting for the database: try again")
            # One playback is one view, however many windows it lasts.
            self._waiting[key] = Sighting(*key, max(self._window_seconds, watched_seconds))
        _TAKEN.inc()
        return True

    async def run(self) -> None:
        while True:
            # All nodes write on the second, so that one update of a counter mostly serves them all.
            await asyncio.sleep(1 - time.time() % 1)
            await self.flush()

    async def flush(self) -> None:
        """Writes all that came before this call. What cannot be written waits for the next."""
        keys = iter(list(self._waiting))
        while some := list(islice(keys, 2 * STEP_ROWS)):
            sightings = [self._waiting[key] for key in some if key in self._waiting]
            VIEWS.inc(await self._writer.submit(_record, sightings))
            for key in some:
                self._waiting.pop(key, None)

    async def close(self) -> None:
        with suppress(Unavailable):
            await self.flush()

    def _stranger(self, address: str) -> str:
        """The key is not in the database, so a copy of that cannot be searched for an address."""
        return "address:" + hmac.digest(self._key, address.encode(), "sha256")[:12].hex()
