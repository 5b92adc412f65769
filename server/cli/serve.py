"""`feedline serve`."""

from typing import Any

import click
import uvloop

from .options import node_flags, settings_of


@click.command()
@node_flags
def serve(**flags: Any) -> None:
    """Run a node: HTTP, WebSockets and background work, on one port."""
    from .. import serving

    uvloop.run(serving.serve(settings_of(flags)))
