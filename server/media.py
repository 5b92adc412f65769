"""A node's images: where the settings put them, and the way in for an upload."""

import asyncio
import hashlib
import os
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import prometheus_client

from ..content.items import Actor
from ..content.media.images import Picture, Redrawer
from ..content.media.library import Library
from ..protocol import limits
from ..protocol.errors import Refusal, SetupError
from ..store.database import Database
from ..store.files import ObjectFiles
from ..store.transaction import RequestMark
from ..store.writer import Writer
from .settings import Settings

UPLOADS = prometheus_client.Counter("feedline_uploads", "Uploads of images.", ["result"])

# Each holds two temporary files.
_MAX_UNDER_WAY = 200
_CROWDED = "too many uploads are under way: try again"
_RECEIVE_SECONDS = 300
# Drawn anew, a file that was packed with great care can grow.
_MAX_GROWTH = 3


def library_of(database: Database, writer: Writer, settings: Settings, clock: Callable[[], float]) -> Library:
    return Library(database, writer, clock, _store_of(settings))


def _store_of(settings: Settings) -> ObjectFiles | None:
    if settings.s3_url and settings.media_dir:
        raise SetupError("give --s3-url or --media-dir, not both")
    if settings.s3_url:
        if not (settings.s3_key_id and settings.s3_secret_key):
            raise SetupError("--s3-url needs FEEDLINE_S3_KEY_ID and FEEDLINE_S3_SECRET_KEY")
        return ObjectFiles.in_bucket(
            settings.s3_url, settings.s3_region, settings.s3_key_id, settings.s3_secret_key
        )
    if settings.media_dir:
        return ObjectFiles.in_folder(settings.media_dir)
    # With PostgreSQL, another node may have another data dir, now or later.
    if isinstance(settings.database_place, Path):
        return ObjectFiles.in_folder(settings.data_dir / "media")
    return None


class Images:
    def __init__(self, library: Library, settings: Settings) -> None:
        self.library = library
        self._max_bytes = settings.max_upload_bytes
        self._redrawer = Redrawer(settings.max_image_pixels)
        self._under_way = Counter[Actor]()
        # Those that are still arriving or waiting to be redrawn, oldest first, each by the means to end it.
        self._waiting: dict[asyncio.Timeout, Actor] = {}

    def check_size(self, size_bytes: int) -> None:
        if size_bytes > self._max_bytes:
            raise Refusal("too_large", f"an image may hold at most {self._max_bytes} bytes")

    async def take(
        self, actor: Actor, chunks: AsyncIterator[bytes], mark_of: Callable[[bytes], RequestMark | None]
    ) -> tuple[str, Picture]:
        """The temporary files have no names, so nothing is left of them however this ends."""
        with self._slot(actor), TemporaryFile() as sent, TemporaryFile() as redrawn:
            async with AsyncExitStack() as turn:
                async with self._displaceable(actor):
                    mark = mark_of(await self._receive(chunks, sent))
                    await turn.enter_async_context(self._redrawer.turn(actor.user))
                picture = await self._redrawer.redraw(sent, redrawn)
            self.check_size(redrawn.seek(0, os.SEEK_END) // _MAX_GROWTH)
            # Room for the fullest post.
            room = None if actor.moderator else limits.MEDIA * self._max_bytes * _MAX_GROWTH
            return await self.library.add(actor.user, redrawn, picture.extension, mark, room), picture

    async def _receive(self, chunks: AsyncIterator[bytes], file: IO[bytes]) -> bytes:
        """Returns the file's digest."""
        digest = hashlib.blake2b()
        try:
            async with asyncio.timeout(_RECEIVE_SECONDS):
                async for chunk in chunks:
                    self.check_size(file.tell() + len(chunk))
                    digest.update(chunk)
                    await asyncio.to_thread(file.write, chunk)
        except TimeoutError:
            raise Refusal("invalid_request", f"an upload may take {_RECEIVE_SECONDS} seconds") from None
        return digest.digest()

    @contextmanager
    def _slot(self, actor: Actor) -> Generator[None]:
        result = "refused"
        self._under_way[actor] += 1
        try:
            if self._under_way[actor] > limits.MEDIA and not actor.moderator:
                raise Refusal("too_many", f"a user may have at most {limits.MEDIA} uploads under way")
            if self._under_way.total() > _MAX_UNDER_WAY:
                self._displace_for(actor)
            yield
            result = "stored"
        finally:
            self._under_way -= Counter([actor])
            UPLOADS.labels(result).inc()

    def _displace_for(self, newcomer: Actor) -> None:
        """Ends the newest upload of whoever has the most, unless that would only make them change places."""
        held = {upload: self._under_way[actor] for upload, actor in reversed(self._waiting.items())}
        upload = max(held, key=held.__getitem__, default=None)
        if upload is None or held[upload] <= self._under_way[newcomer]:
            raise Refusal("unavailable", _CROWDED)
        del self._waiting[upload]
        upload.reschedule(0)

    @asynccontextmanager
    async def _displaceable(self, actor: Actor) -> AsyncGenerator[None]:
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as upload:
                self._waiting[upload] = actor
                try:
                    yield
                finally:
                    kept = self._waiting.pop(upload, None)
                if kept:
                    return
        raise Refusal("unavailable", _CROWDED)
