"""`feedline export`."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import uvloop

from ...protocol.errors import SetupError
from ..settings import Settings
from .options import settings_of, store_flags
from .progress import progress


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path))
@store_flags
def export(file: Path, **flags: Any) -> None:
    """Write all content to FILE, or with - to standard output, as JSON Lines. It is safe beside a server."""
    from ...content.archive import files

    settings = settings_of(flags)
    if isinstance(place := settings.database_place, Path) and file.resolve() == place.resolve():
        raise SetupError(f"{file} is the database itself: name another file")

    # Reading SQLite never returns to the event loop, which would put a cancellation off until the end.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, frame: signal.default_int_handler(number, frame))
    try:
        with files.written(file) as write:
            records = uvloop.run(_export(settings, write))
    except OSError as error:
        raise SetupError(f"cannot write {file}: {error.strerror}") from None
    # Standard output may be the file.
    click.echo(f"Records exported: {records:,}.", err=file == files.STANDARD or not file.is_file())


async def _export(settings: Settings, write: Callable[[bytes], object]) -> int:
    from ...content.archive.exporting import dump
    from ...store.database import Unavailable
    from ..stores import open_store

    async with open_store(settings, create=False) as database:
        try:
            return await database.read(dump, write, progress)
        except Unavailable as error:
            cause = str(error.cause).partition("\n")[0]
            raise SetupError(f"the export failed ({cause}): no file was written") from error
