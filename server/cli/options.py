"""The flags that commands share. Each is a field of Settings."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ..settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])

SECONDS = click.FloatRange(min=0, min_open=True, max=10**10)


def flag(name: str, help: str, **details: Any) -> Callable[[Command], Command]:
    variable = "FEEDLINE_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, envvar=variable, help=help, show_default=True, **details)


def _setting(name: str, help: str, **details: Any) -> Callable[[Any], Any]:
    return flag(name, help, default=getattr(Settings, name.removeprefix("--").replace("-", "_")), **details)


def _together(*flags: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for each in reversed(flags):
            command = each(command)
        return command

    return add


def http_url(context: click.Context, parameter: click.Parameter, url: str | None) -> str | None:
    if url is not None and not url.startswith(("http://", "https://")):
        raise click.BadParameter("it must begin with http:// or https://")
    return url


def settings_of(flags: dict[str, Any]) -> Settings:
    # The secret has no flag, since other users of a machine can read a command line.
    return Settings(**flags, secret=os.environ.get("FEEDLINE_SECRET") or None)


store_flags = _together(
    _setting(
        "--data-dir",
        "Holds the SQLite database and the secret.",
        type=click.Path(file_okay=False, path_type=Path),
    ),
    _setting("--database", "A postgresql:// URL.  [default: SQLite in the data dir]", metavar="URL"),
    _setting("--redis", "A redis://, rediss://, redis+sentinel:// or redis+cluster:// URL.", metavar="URL"),
)

threshold_flag = _setting(
    "--celebrity-threshold",
    "From this many followers, an author's posts go out once instead of to each follower. "
    "Kept in the database.  [default: 10000]",
    type=click.IntRange(1, 2**62),
    metavar="N",
)

node_flags = _together(
    _setting("--host", "The address to listen on."),
    _setting("--port", "The port to listen on; 0 takes a free one.", type=click.IntRange(0, 65535)),
    store_flags,
    _setting(
        "--workers",
        "Processes on the one port. More than one needs PostgreSQL and Redis.",
        type=click.IntRange(1, 256),
        metavar="N",
    ),
    _setting(
        "--role",
        "Serve clients, or relay and run jobs, or both.",
        type=click.Choice(["all", "sessions", "background"]),
    ),
    _setting(
        "--lanes",
        "How many nodes can share each kind of fan-out. The same on all.",
        type=click.IntRange(1, 256),
        metavar="N",
    ),
    _setting(
        "--metrics-token", "A fixed token that opens /metrics, besides any `ops` token.", metavar="TOKEN"
    ),
    _setting("--public", "Let the signed-out read public content.", is_flag=True),
    _setting(
        "--public-url",
        "Where clients reach this server, if behind a proxy.",
        metavar="URL",
        callback=http_url,
    ),
    _setting(
        "--edge-seconds",
        "How long a CDN may keep a page for the signed-out.",
        type=click.IntRange(0, 86_400),
        metavar="N",
    ),
    threshold_flag,
    _setting("--retention-seconds", "How long a client can stay away and still resume.", type=SECONDS),
    _setting("--heartbeat-seconds", "The time between heartbeats.", type=click.FloatRange(0.01, 24)),
    _setting("--patience-seconds", "How long a client may read nothing before it is dropped.", type=SECONDS),
    _setting(
        "--max-connections",
        "The most sockets that each worker holds.  [default: as open files allow]",
        type=click.IntRange(1),
        metavar="N",
    ),
    _setting(
        "--max-lag-seconds", "New sockets are refused while the event loop stays this late.", type=SECONDS
    ),
    _setting(
        "--drain-seconds",
        "The longest that a drain takes to close all sockets.",
        type=click.FloatRange(0, 86_400),
    ),
    _setting(
        "--drain-delay-seconds",
        "How long /readyz fails before a drain closes any socket.",
        type=click.FloatRange(0, 86_400),
    ),
)
