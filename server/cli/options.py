"""The flags that commands share. Each is a field of Settings."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from ...sessions.access.origins import ANY, origin_of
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


def _has_origin(url: str) -> bool:
    with suppress(ValueError):
        return bool(origin_of(url))
    return False


def http_url(context: click.Context, parameter: click.Parameter, url: str | None) -> str | None:
    if url is not None and not (url.startswith(("http://", "https://")) and _has_origin(url)):
        raise click.BadParameter("it must begin with http:// or https://, and name a host")
    return url


def _origins(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(
            each if each == ANY else origin_of(each) for each in " ".join(given).replace(",", " ").split()
        )
    except ValueError:
        raise click.BadParameter("an origin looks like https://app.example.com, or is * for any") from None


def settings_of(flags: dict[str, Any]) -> Settings:
    # Secrets have no flags, since other users of a machine can read a command line.
    names = "secret", "webhook_secret", "s3_key_id", "s3_secret_key"
    secrets: dict[str, Any] = {name: os.environ.get(f"FEEDLINE_{name.upper()}") or None for name in names}
    return Settings(**flags, **secrets)


_database_flags = _together(
    _setting(
        "--data-dir",
        "Holds the SQLite database and the secret.",
        type=click.Path(file_okay=False, path_type=Path),
    ),
    _setting("--database", "A postgresql:// URL.  [default: SQLite in the data dir]", metavar="URL"),
)

store_flags = _together(
    _database_flags,
    _setting(
        "--redis", "Not used here. Accepted so that one set of flags suits each command.", metavar="URL"
    ),
)

threshold_flag = _setting(
    "--celebrity-threshold",
    "From this many followers, an author's posts go out once instead of to each follower. "
    "Kept in the database.  [default: 10000]",
    type=click.IntRange(1, 2**62),
    metavar="N",
)

_DAY = click.FloatRange(0, 86_400)
_COUNT: dict[str, Any] = {"type": click.IntRange(1, 10**9), "metavar": "N"}
_view_flags = _together(
    _setting("--view-window-seconds", "A viewer counts once for a post in this time.", type=_DAY),
    _setting("--video-view-seconds", "How much of a longer video must be watched to count.", type=_DAY),
    _setting("--view-retention-days", "How long the raw records of views are kept.", **_COUNT),
    _setting("--max-daily-views", "The recount drops a viewer with more views in a day.", **_COUNT),
    _setting("--max-daily-views-of-post", "The same, for views of one post.", **_COUNT),
)

_media_flags = _together(
    _setting(
        "--media-dir",
        "A folder for images that all nodes share.  [default: the data dir, or PostgreSQL itself]",
        type=click.Path(file_okay=False, path_type=Path),
    ),
    _setting("--s3-url", "An endpoint and a bucket for images.", metavar="URL", callback=http_url),
    _setting("--s3-region", "The region of that bucket."),
    _setting("--max-upload-bytes", "The largest image that may be sent.", **_COUNT),
    _setting("--max-image-pixels", "The most pixels in an image, over all its frames.", **_COUNT),
)

node_flags = _together(
    _setting("--host", "The address to listen on."),
    _setting("--port", "The port to listen on; 0 takes a free one.", type=click.IntRange(0, 65535)),
    _database_flags,
    _setting("--redis", "A redis://, rediss://, redis+sentinel:// or redis+cluster:// URL.", metavar="URL"),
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
    _setting(
        "--purge-url",
        "A webhook that is told which pages a CDN should drop.",
        metavar="URL",
        callback=http_url,
    ),
    _setting(
        "--gate-url",
        "A webhook that allows or blocks each new or edited item.",
        metavar="URL",
        callback=http_url,
    ),
    _setting("--push-url", "A webhook that is handed notifications.", metavar="URL", callback=http_url),
    _setting(
        "--bell-window-seconds",
        "The time over which a large audience is notified of a post.",
        type=click.IntRange(0, 6 * 3600),
        metavar="N",
    ),
    _setting(
        "--notification-days", "How long notifications are kept.", type=click.IntRange(1, 36_500), metavar="N"
    ),
    _setting(
        "--allow-origin",
        "Another site whose pages may call this server. Repeatable.",
        metavar="ORIGIN",
        multiple=True,
        callback=_origins,
    ),
    threshold_flag,
    _view_flags,
    _media_flags,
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
