"""`feedline job`."""

import time
from typing import Any

import click
import uvloop

from ..settings import Settings
from .access_flags import access_flags
from .options import node_flags, settings_of


@click.command()
@click.argument("name")
@node_flags
@access_flags
def job(name: str, **flags: Any) -> None:
    """Run a scheduled job once, now. It is safe beside running nodes.

    Give it the flags of `serve`: it takes them all, and ignores those that only concern serving.
    """
    uvloop.run(_run(name, settings_of(flags)))


async def _run(name: str, settings: Settings) -> None:
    from ..jobs import upkeep_of
    from ..scheduler import run_now
    from ..stores import open_for_writing

    async with open_for_writing(settings, "job", create=False) as (database, writer):
        jobs = upkeep_of(database, writer, settings, time.time).jobs
        if name not in jobs:
            raise click.UsageError(f"there is no job {name!r}: with these flags there are {', '.join(jobs)}")
        await run_now(database, jobs[name], lambda: click.echo("Waiting for another run to end.", err=True))
    click.echo(f"Ran {name}.")
