"""Writes all content, as it stood at one moment."""

from collections.abc import Callable

import msgspec
from sqlalchemy import Connection, func

from ...store.dialects import snapshot
from .files import VERSION, Header
from .importing import Progress
from .kinds import KINDS

_encode_lines = msgspec.json.Encoder().encode_lines


def dump(connection: Connection, write: Callable[[bytes], object], progress: Progress) -> int:
    """Returns the number of records."""
    with snapshot(connection):
        total = sum(
            connection.scalar(kind.to_export.with_only_columns(func.count()).select_from(kind.table)) or 0
            for kind in KINDS
        )
        write(_encode_lines([Header(version=VERSION, records=total)]))
        with progress("records", total) as advance:
            for kind in KINDS:
                for page in kind.pages(connection):
                    write(_encode_lines(page))
                    advance(len(page))
    return total
