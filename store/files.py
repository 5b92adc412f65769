"""Where files are kept: a folder, an S3 bucket, or the database."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Generator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Self
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store
from sqlalchemy import Connection, delete, select

from ..protocol.errors import Refusal, SetupError
from .database import ERASED, Database
from .dialects import among, upsert
from .tables.uploads import upload_parts

logger = logging.getLogger(__name__)

PART_BYTES = 32 * 1024
# What one slow reader can make a node hold.
_CHUNK_BYTES = 8 * PART_BYTES

_p = upload_parts.c


class ObjectFiles:
    def __init__(self, store: LocalStore | S3Store) -> None:
        self._store = store

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"cannot use {folder}: {error.strerror}") from None
        return cls(LocalStore(folder.resolve()))

    @classmethod
    def in_bucket(cls, url: str, region: str, key_id: str, secret_key: str) -> Self:
        """All is spelled out, so that obstore neither asks a metadata service nor follows AWS_ variables."""
        parts = urlsplit(url)
        bucket, _, prefix = unquote(parts.path).strip("/").partition("/")
        if not bucket or parts.username:
            raise SetupError("--s3-url is an endpoint and a bucket, such as https://s3.example.com/images")
        store = S3Store(
            bucket,
            prefix=prefix or None,
            aws_endpoint_url_s3=f"{parts.scheme}://{parts.netloc}",
            region=region,
            virtual_hosted_style_request=False,
            skip_signature=False,
            credential_provider=lambda: {
                "access_key_id": key_id,
                "secret_access_key": secret_key,
                "token": None,
                "expires_at": None,
            },
            # A download lasts as long as its reader takes, so it is silence that ends one early.
            client_options={"allow_http": parts.scheme == "http", "timeout": "10m", "read_timeout": "30s"},
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
        )
        return cls(store)

    async def put(self, name: str, file: IO[bytes]) -> None:
        with _failures_as_refusal():
            await asyncio.to_thread(self._put, name, file)

    def _put(self, name: str, file: IO[bytes]) -> None:
        # In one piece, since a multipart upload that is cut off stays in a bucket, unseen.
        self._store.put(name, file.read(), use_multipart=False)
        if isinstance(self._store, LocalStore) and (folder := self._store.prefix):
            for path in folder / name, folder:
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    async def open(self, name: str) -> AsyncIterator[bytes]:
        with _failures_as_refusal():
            found = await self._store.get_async(name)
        return (bytes(chunk) async for chunk in found.stream(_CHUNK_BYTES))

    async def delete(self, names: list[str]) -> None:
        for name in names:
            with _failures_as_refusal(), suppress(FileNotFoundError):
                await self._store.delete_async(name)


@contextmanager
def _failures_as_refusal() -> Generator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        # The cause names the bucket or the folder, which is for the operator alone.
        logger.warning("the image store failed: %s", str(error).partition("\n")[0])
        raise Refusal("unavailable", "the image store failed: the server's log has the cause") from error


class DatabaseFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, name: str, file: IO[bytes]) -> None:
        def add(connection: Connection) -> None:
            # The database may begin a write again.
            file.seek(0)
            statement, number = upsert(connection, upload_parts).on_conflict_do_nothing(), 0
            while chunk := file.read(_CHUNK_BYTES):
                parts = [chunk[start : start + PART_BYTES] for start in range(0, len(chunk), PART_BYTES)]
                rows = [
                    {"upload": name, "number": n, "content": part} for n, part in enumerate(parts, number)
                ]
                connection.execute(statement, rows)
                number += len(parts)

        await self._database.write(add)

    async def open(self, name: str) -> AsyncIterator[bytes]:
        async def chunks() -> AsyncIterator[bytes]:
            number = 0
            while parts := await self._database.read(_parts_from, name, number):
                number += len(parts)
                yield b"".join(parts)

        return chunks()

    async def delete(self, names: list[str]) -> None:
        def remove(connection: Connection) -> None:
            if connection.execute(
                delete(upload_parts).where(among("names", _p.upload)), {"names": names}
            ).rowcount:
                connection.info[ERASED] = True

        await self._database.write(remove)


def _parts_from(connection: Connection, name: str, number: int) -> list[bytes]:
    query = select(_p.content).where(_p.upload == name, _p.number >= number).order_by(_p.number)
    return list(connection.scalars(query.limit(_CHUNK_BYTES // PART_BYTES)))
