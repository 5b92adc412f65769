"""`feedline demo`."""

from typing import Any

import click
import uvloop
from click.core import ParameterSource

from .options import node_flags, settings_of


@click.command()
@node_flags
def demo(**flags: Any) -> None:
    """Run a node with sample people who keep posting.

    Its data is its own, in the folder `demo` of the data dir, so it takes no --database.
    """
    if click.get_current_context().get_parameter_source("database") is ParameterSource.COMMANDLINE:
        raise click.UsageError(
            "the demo keeps its sample data to itself, so it takes no --database: use `feedline serve`"
        )
    from ..demo import running

    uvloop.run(running.run(settings_of(flags)))
