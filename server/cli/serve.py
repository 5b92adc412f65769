"""`feedline serve`."""

from typing import Any

import click
import uvloop

from .access_flags import access_flags
from .options import node_flags, settings_of


@click.command()
@node_flags
@access_flags
def serve(**flags: Any) -> None:
    """Run a node: HTTP, WebSockets and background work, on one port."""
    from .. import serving, workers

    settings = settings_of(flags)
    if settings.workers > 1:
        return workers.supervise(settings)
    with serving.bind(settings.host, settings.port) as listener:
        uvloop.run(serving.serve_on(listener, settings, on_ready=lambda: serving.announce(listener)))
