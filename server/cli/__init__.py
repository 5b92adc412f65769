"""The `feedline` command. Each subcommand imports what it needs when it runs, so that `token` starts fast."""

import sys

import click

from ...protocol.errors import SetupError
from .. import collector, logs
from .demo import demo
from .exporting import export
from .importing import import_
from .job import job
from .migrate import migrate
from .rings import rings
from .serve import serve
from .tail import tail
from .token import token


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="feedline")
def feedline() -> None:
    """A realtime feed server. Every flag is also an environment variable: --data-dir is FEEDLINE_DATA_DIR."""


for command in serve, demo, token, tail, import_, export, job, rings, migrate:
    feedline.add_command(command)


def main() -> None:
    collector.tune()
    logs.configure()
    try:
        sys.exit(feedline(prog_name="feedline", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        click.echo(f"feedline: {error.format_message()}", err=True)
        sys.exit(error.exit_code)
    except SetupError as error:
        sys.exit(f"feedline: {error}")
    except click.Abort:
        sys.exit(130)
