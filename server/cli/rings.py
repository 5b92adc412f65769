"""`feedline rings`."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec
import uvloop

from ...protocol.errors import Refusal, SetupError
from .options import settings_of, store_flags

if TYPE_CHECKING:
    from ...store.database import Database
    from ...store.writer import Writer

T = TypeVar("T")


@click.group()
def rings() -> None:
    """See and rule on the vote rings that the `rings` job found. It is safe beside running nodes."""


@rings.command("list")
@store_flags
def list_(**flags: Any) -> None:
    """Print the rings as JSON Lines, latest first."""
    from ...content.rings import listed
    from ...store.tables import OPEN

    for ring in _run(flags, lambda database, writer: database.read(listed, None, OPEN, OPEN)):
        click.echo(msgspec.json.encode(ring))


@rings.command()
@click.argument("ring")
@store_flags
def reverse(ring: str, **flags: Any) -> None:
    """Take back the upvotes that the members of RING gave each other, and the reputation from them."""
    from ...content.rings import reverse

    click.echo(f"Votes taken back: {_run(flags, lambda database, writer: reverse(writer, ring)):,}.")


@rings.command()
@click.argument("ring")
@store_flags
def dismiss(ring: str, **flags: Any) -> None:
    """Leave the votes of RING alone, and do not report the same accounts again."""
    from ...content.rings import rule

    _run(flags, lambda database, writer: writer.submit(rule, (ring, "dismissed")))
    click.echo(f"Dismissed {ring}.")


def _run(flags: dict[str, Any], work: Callable[["Database", "Writer"], Awaitable[T]]) -> T:
    from ..stores import open_for_writing

    async def run() -> T:
        async with open_for_writing(settings_of(flags), "command", create=False) as (database, writer):
            return await work(database, writer)

    try:
        return uvloop.run(run())
    except Refusal as refusal:
        raise SetupError(f"{refusal.message}: see `feedline rings list`") from None
