"""`feedline tail`."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import click
import msgspec
import uvloop

from ...protocol.errors import SetupError
from .options import flag, http_url


@click.command()
@click.argument("channel")
@flag("--url", "The server's address.", default="http://127.0.0.1:8080", metavar="URL", callback=http_url)
@flag("--token", "Needed unless the server is --public.")
@flag(
    "--position-file",
    "Keeps the position here, and resumes from it at the next start.",
    type=click.Path(dir_okay=False, path_type=Path),
)
@flag("--since", "Start after this position, unless the file holds one.  [default: now]", metavar="POSITION")
def tail(channel: str, url: str, token: str | None, position_file: Path | None, since: str | None) -> None:
    """Print the events of CHANNEL as JSON Lines, until stopped."""
    with suppress(asyncio.CancelledError):
        uvloop.run(_print_events(channel, url, token, position_file, since))


async def _print_events(
    channel: str, url: str, token: str | None, position_file: Path | None, since: str | None
) -> None:
    from ...clients import Client, FeedlineError

    # Cancelling acts only at an await, so never between printing an event and saving its position.
    task = asyncio.current_task()
    assert task
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    try:
        async with Client(url, token) as client:
            async for event in client.subscribe(channel, since=since, position_file=position_file):
                sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
                sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has had enough. Python would try the pipe once more as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except FeedlineError as error:
        raise SetupError(str(error)) from error
    except UnicodeDecodeError:
        raise SetupError(f"{position_file} does not hold a position") from None
    except OSError as error:
        raise SetupError(
            f"cannot use {position_file if error.filename else 'the output'}: {error.strerror}"
        ) from None
