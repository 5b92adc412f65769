"""`feedline import`."""

import gc
import signal
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import uvloop

from ...protocol.errors import SetupError
from ..settings import Settings
from .options import flag, settings_of, store_flags, threshold_flag
from .progress import progress

if TYPE_CHECKING:
    from ...content.archive.staging import Staging

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("import")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), required=False)
@flag("--follows", "Instead of FILE, a table of two columns: follower, followed.", type=_FILE)
@click.option(
    "--header/--no-header",
    envvar="FEEDLINE_HEADER",
    default=None,
    help="Whether the table's first row names its columns.  [default: told from the row]",
)
@store_flags
@threshold_flag
def import_(file: Path | None, follows: Path | None, header: bool | None, **flags: Any) -> None:
    """Load JSON Lines from FILE, or with - from standard input. It is safe beside a server, and to repeat."""
    # A batch makes many short-lived tuples, and no cycles for the collector to find.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, lambda number, frame: signal.raise_signal(signal.SIGINT))
    # A script's background job begins with SIGINT ignored, and would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if file and not follows:
            _import_archive(settings_of(flags), file)
        elif follows and not file:
            uvloop.run(_import_follows(settings_of(flags), follows, header))
        else:
            raise click.UsageError("give either a FILE of JSON Lines, or --follows and a table")
    except sqlite3.OperationalError as error:
        raise SetupError(
            f"cannot sort the file in the temporary folder ({error}): set TMPDIR to another"
        ) from None


def _import_archive(settings: Settings, path: Path) -> None:
    from ...content.archive import files
    from ...content.archive.kind import BadLine
    from ...content.archive.staging import Staging

    try:
        with closing(Staging()) as staging:
            try:
                size = 0 if path == files.STANDARD else path.stat().st_size
                with progress("reading", size, "B") as advance:
                    staging.take(files.read(path, advance), time.time())
                    staging.arrange()
            except OSError as error:
                raise SetupError(f"cannot read {path}: {error.strerror}") from None
            uvloop.run(_load_archive(settings, staging))
    except BadLine as error:
        raise SetupError(f"{path}, {error}") from None


async def _load_archive(settings: Settings, staging: "Staging") -> None:
    from ...content.archive import importing
    from ...store.database import Unavailable
    from ..stores import open_for_writing

    async with open_for_writing(settings, "import") as (database, writer):
        await importing.check(database, staging, progress)
        try:
            summaries = await importing.load(writer, staging, progress)
        except BaseException:
            with suppress(Unavailable):
                await importing.announce(writer)
            raise
        await importing.announce(writer)

    click.echo(f"{'':12}{'added':>12}{'already there':>15}{'skipped':>12}")
    for kind, summary in summaries.items():
        click.echo(f"{kind:12}{summary.added:12,}{summary.known:15,}{summary.skipped:12,}")


async def _import_follows(settings: Settings, path: Path, header: bool | None) -> None:
    from ...content import follow_import, follow_table
    from ..stores import open_for_writing

    with follow_import.staged(follow_table.read(path, header=header)) as (total, batches):
        async with open_for_writing(settings, "import") as (_, writer):
            with progress("follows", total) as advance:
                summary = await follow_import.load(writer, batches, advance)

    click.echo(
        f"Follows added: {summary.added:,}. Already there: {summary.known:,}. "
        f"Skipped: {summary.self_follows:,} of oneself, {summary.blocked:,} blocked."
    )
