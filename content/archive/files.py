"""An archive as a file: lines in, and lines out. One whose name ends in .gz is compressed."""

import gzip
import io
import os
import sys
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Union, cast

import msgspec

from ...protocol.codec import JSON, invalid
from ...protocol.errors import Refusal
from .kind import BadLine, Record
from .kinds import KINDS

VERSION = 1
# Names standard input or output.
STANDARD = Path("-")
# Holds the largest post that the API can make, even with every character escaped.
_LINE_CHARS = 2**21
_LINES_A_REPORT = 1_000


class Header(Record, tag="archive"):
    version: int
    # How many follow, so that a file which was cut short is noticed.
    records: int | None = None


_LINE = cast(Any, Union)[(Header, *(kind.record for kind in KINDS))]


def read(path: Path, on_bytes: Callable[[int], object]) -> Iterator[tuple[int, Record]]:
    """Yields each record with its line. Raises BadLine, and OSError."""
    found, promised, header_line = 0, 0, 0
    for number, line in _lines(path, on_bytes):
        record = _decoded(number, line)
        if not isinstance(record, Header):
            found += 1
            yield number, record
        elif record.version != VERSION:
            raise BadLine(
                number, f"the format's version is {record.version!s:.20}, and this Feedline reads {VERSION}"
            )
        else:
            promised, header_line = max(promised, record.records or 0), number

    if found < promised:
        raise BadLine(
            header_line,
            f"it announces {promised:,} records, but the file has {found:,}: was it cut short? "
            "If you took lines out, take `records` out too",
        )
    if not (found or header_line):
        raise BadLine(1, "the file holds no records")


def _lines(path: Path, on_bytes: Callable[[int], object]) -> Iterator[tuple[int, str]]:
    number = reported = 0
    with nullcontext(sys.stdin.buffer) if path == STANDARD else path.open("rb") as raw:
        content: Any = gzip.GzipFile(fileobj=raw) if path.suffix == ".gz" else raw
        # Bytes that are not UTF-8 are let through here, so that their line can be named.
        with io.TextIOWrapper(content, "utf-8", "surrogateescape") as file:
            try:
                for number, line in enumerate(iter(partial(file.readline, _LINE_CHARS), ""), 1):
                    if len(line) == _LINE_CHARS:
                        raise BadLine(
                            number, f"it is over {_LINE_CHARS:,} characters: put one record on a line"
                        )
                    # Files that were joined have a byte order mark in the middle too.
                    if line := line.removeprefix("\ufeff").strip():
                        yield number, line
                    if number % _LINES_A_REPORT == 0 and raw.seekable():
                        on_bytes(raw.tell() - reported)
                        reported = raw.tell()
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise BadLine(number + 1, f"the gzip data is damaged or cut short: {error}") from None


def _decoded(number: int, line: str) -> Record:
    try:
        return JSON.decode(line.encode(), _LINE)
    except UnicodeError as error:
        cause = f"{invalid(error).message}, or gzip in a file whose name ends in .gz"
    except Refusal as refusal:
        cause = refusal.message
        if not (line[0] == "{" and line[-1] == "}"):
            cause = f"a line must be one whole JSON object, not {line[:60]!r}"
        else:
            # A newer format is the cause, and not whichever of its fields is unknown here.
            with suppress(msgspec.DecodeError, RecursionError):
                if (fields := msgspec.json.decode(line)).get("type") == "archive" and fields.get(
                    "version", 1
                ) != VERSION:
                    return Header(version=fields["version"])
    raise BadLine(number, cause)


@contextmanager
def written(path: Path) -> Generator[Callable[[bytes], object]]:
    """The file appears whole or not at all, and only its owner may read it. Raises OSError."""
    with (
        _opened(path) as raw,
        gzip.GzipFile("", "wb", 3, raw) if path.suffix == ".gz" else nullcontext(raw) as file,
    ):
        yield file.write


def _opened(path: Path) -> AbstractContextManager[IO[bytes]]:
    if path == STANDARD:
        return os.fdopen(sys.stdout.fileno(), "wb", closefd=False)
    return path.open("wb") if path.exists() and not path.is_file() else _replacing(path.resolve())


@contextmanager
def _replacing(path: Path) -> Generator[IO[bytes]]:
    descriptor, draft = tempfile.mkstemp(".part", path.name + ".", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
