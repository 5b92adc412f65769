"""`feedline import`."""

import gc
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import uvloop

from ...protocol.errors import SetupError
from ..settings import Settings
from .options import flag, settings_of, store_flags, threshold_flag


@click.command("import")
@flag(
    "--follows",
    "A table of two columns: follower, followed.",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
)
@click.option(
    "--header/--no-header",
    envvar="FEEDLINE_HEADER",
    default=None,
    help="Whether the table's first row names its columns.  [default: told from the row]",
)
@store_flags
@threshold_flag
def import_(follows: Path, header: bool | None, **flags: Any) -> None:
    """Load follows from a file. It is safe beside a running server, and safe to run again."""
    from ...content import follow_table

    uvloop.run(_import_follows(settings_of(flags), follow_table.read(follows, header=header)))


async def _import_follows(settings: Settings, follows: Iterable[tuple[str, str]]) -> None:
    from ...content import follow_import
    from ...store.database import Unavailable
    from ...store.writer import Writer
    from ..node import open_store

    # A batch makes many short-lived tuples, and no cycles for the collector to find.
    gc.set_threshold(100_000)
    with follow_import.staged(follows) as batches:
        async with open_store(settings) as database:
            # A running server finds these commits in the log by itself.
            writer = Writer(database, time.time, on_logged=lambda head: None)
            try:
                summary = await follow_import.load(writer, batches)
            except Unavailable as error:
                cause = str(error.cause).partition("\n")[0]
                raise SetupError(f"the database failed ({cause}): run the import again to finish") from error
            finally:
                await writer.idle()

    click.echo(
        f"Follows added: {summary.added:,}. Already there: {summary.known:,}. "
        f"Skipped: {summary.self_follows:,} of oneself, {summary.blocked:,} blocked."
    )
