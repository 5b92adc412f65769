"""`feedline demo`."""

from typing import Any

import click
import uvloop
from click.core import ParameterSource

from .access_flags import access_flags
from .options import node_flags, settings_of


@click.command()
@node_flags
@access_flags
def demo(**flags: Any) -> None:
    """Run a node with sample people who keep posting, voting and commenting.

    Its data is its own, in the folder `demo` of the data dir, so it takes no --database.
    """
    for name in "database", "redis", "workers", "role":
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(
                f"the demo is one node with data of its own, so it takes no --{name}: use `feedline serve`"
            )
    from ..demo import running

    uvloop.run(running.run(settings_of(flags)))
