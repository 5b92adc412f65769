"""`feedline demo`."""

from typing import Any

import click
import uvloop
from click.core import ParameterSource

from ..demo.settings import TAKEN
from ..settings import Settings
from .access_flags import access_flags
from .options import node_flags, settings_of


@click.command()
@node_flags
@access_flags
def demo(**flags: Any) -> None:
    """Run a node with sample people who keep posting, voting and commenting.

    Its data is its own, in the folder `demo` of the data dir. It uses no other store and calls no webhook,
    whatever the environment names.
    """
    for name in sorted(flags.keys() - TAKEN):
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(
                "the demo is one node that keeps its data to itself, "
                f"so it takes no --{name.replace('_', '-')}: use `feedline serve`"
            )
    from ..demo import running

    uvloop.run(running.run(settings_of(flags)))


# They are known only so that their refusal can give its reason.
for option in demo.params:
    if isinstance(option, click.Option) and option.name in Settings.__dataclass_fields__:
        option.hidden = option.name not in TAKEN
