"""Keeps the files of uploads in step with their rows."""

import io
import os
import secrets
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import IO

from ...protocol.errors import Refusal
from ...store.database import Database
from ...store.files import DatabaseFiles, ObjectFiles
from ...store.transaction import RequestMark
from ...store.writer import Writer
from .. import uploads
from ..uploads import Reservation, Upload


class Library:
    """Without a `store`, files go in the database, the one place that all nodes are sure to share."""

    def __init__(
        self, database: Database, writer: Writer, clock: Callable[[], float], store: ObjectFiles | None
    ) -> None:
        self._database = database
        self._writer = writer
        self._clock = clock
        self._store = store
        self._parts = DatabaseFiles(database)

    async def add(
        self,
        owner: str,
        file: IO[bytes],
        extension: str,
        mark: RequestMark | None,
        max_unused_bytes: int | None = None,
    ) -> str:
        """Returns its name. A repeat with the same key writes the file again, in case that had failed."""
        new = Upload(
            f"{secrets.token_hex(16)}.{extension}", owner, file.seek(0, os.SEEK_END), not self._store
        )
        name = (
            await self._writer.submit(uploads.reserve, Reservation(new, mark, max_unused_bytes))
        ).data.decode()
        if upload := await self._database.read(uploads.find, name):
            file.seek(0)
            await self._place_of(upload).put(name, file)
            if await self._database.read(uploads.find, name):
                return name
            # Its row may have been swept before the file was there.
            await self._place_of(upload).delete([name])
        raise Refusal("gone", "this upload has since been deleted")

    async def open(self, upload: Upload) -> AsyncIterator[bytes]:
        return await self._place_of(upload).open(upload.name)

    def _place_of(self, upload: Upload) -> ObjectFiles | DatabaseFiles:
        if place := self._parts if upload.in_database else self._store:
            return place
        raise Refusal("unavailable", "this node lacks the --s3-url or --media-dir that holds the image")

    async def tidy(self) -> None:
        now = int(self._clock() * 1e6)
        while await self._database.read(uploads.is_any_expired, now):
            await self._writer.submit(uploads.expire_some, now)

        while names := await self._database.read(uploads.deleted, only_in_database=not self._store):
            # From both, since a move may have been cut off.
            for place in filter(None, (self._parts, self._store)):
                await place.delete(names)
            await self._database.write(partial(uploads.drop, names=names))

        if self._store:
            await self._move_out_of_database(self._store)

    async def _move_out_of_database(self, store: ObjectFiles) -> None:
        name = ""
        while upload := await self._database.read(uploads.next_in_database, name):
            name = upload.name
            content = b"".join([chunk async for chunk in await self._parts.open(name)])
            # An upload or an import may still be writing it.
            if len(content) == upload.size_bytes:
                await store.put(name, io.BytesIO(content))
                await self._database.write(partial(uploads.moved_out, name=name))
