"""`feedline migrate`."""

from typing import Any

import click
import uvloop

from ..settings import Settings
from .options import settings_of, store_flags


@click.command()
@store_flags
def migrate(**flags: Any) -> None:
    """Create or upgrade the database's tables. A node does this too when it starts."""
    uvloop.run(_migrate(settings_of(flags)))


async def _migrate(settings: Settings) -> None:
    from ...store.opening import open_database
    from .. import data_dir

    database = await open_database(data_dir.prepared(settings.database_place), on_migrated=_report)
    await database.close()


def _report(before: str | None, after: str | None) -> None:
    if before == after:
        click.echo(f"The database is up to date, at schema {after}.")
    elif before is None:
        click.echo(f"Created the tables, at schema {after}.")
    else:
        click.echo(f"Upgraded the database from schema {before} to {after}.")
