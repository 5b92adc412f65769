"""The flags about access. Each is a field of AccessSettings."""

import os
import re
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

import click

from ...sessions.access.settings import AccessSettings, Rate
from .options import flag, http_url

_RATE = re.compile(r"([1-9][0-9]{0,11})/([1-9][0-9]{0,5})")


def _rate(context: click.Context, parameter: click.Parameter, given: str) -> Rate | None:
    if match := _RATE.fullmatch(given.strip()):
        return Rate(int(match[1]), int(match[2]))
    if given != "off":
        raise click.BadParameter("a rate looks like 600/60, for 600 in 60 seconds, or is `off`")
    return None


def _networks(
    context: click.Context, parameter: click.Parameter, given: tuple[str, ...]
) -> tuple[IPv4Network | IPv6Network, ...]:
    try:
        return tuple(ip_network(each, strict=False) for each in " ".join(given).replace(",", " ").split())
    except ValueError:
        raise click.BadParameter("a proxy looks like 10.0.0.7, or 10.0.0.0/8 for a network") from None


def _rate_flag(name: str, help: str) -> Callable[[Any], Any]:
    rate: Rate = getattr(AccessSettings, name.removeprefix("--").replace("-", "_"))
    return flag(name, help, default=f"{rate.count}/{rate.seconds}", metavar="N/SECONDS", callback=_rate)


issuer_flag = flag("--issuer", "The `iss` that every token must have.")
audience_flag = flag("--audience", "The `aud` that every token must have.")

_FLAGS = (
    flag("--jwks-url", "Also accept tokens signed with the keys here.", metavar="URL", callback=http_url),
    issuer_flag,
    audience_flag,
    flag(
        "--trusted-proxy",
        "An address or network whose X-Forwarded-For is believed. Repeatable.",
        metavar="NETWORK",
        multiple=True,
        callback=_networks,
    ),
    _rate_flag("--write-rate", "A user's HTTP writes, or `off`."),
    _rate_flag("--search-rate", "A user's searches, or `off`."),
    _rate_flag("--command-rate", "A user's socket commands, or `off`."),
    _rate_flag("--connect-rate", "A user's new sockets and event streams, or `off`."),
    _rate_flag("--address-write-rate", "The same for the signed-out at one address."),
    _rate_flag("--address-search-rate", "The same for the signed-out at one address."),
    _rate_flag("--address-command-rate", "The same for the signed-out at one address."),
    _rate_flag("--address-connect-rate", "The same for the signed-out at one address."),
    flag(
        "--sockets-per-user",
        "The most sockets and event streams that a user holds on each node.",
        default=AccessSettings.sockets_per_user,
        type=click.IntRange(1),
        metavar="N",
    ),
)


def access_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command is given them all as one, `access`."""

    @wraps(command)
    def gathered(**flags: Any) -> None:
        own = {each.name: flags.pop(each.name) for each in fields(AccessSettings) if each.name in flags}
        second_secret = os.environ.get("FEEDLINE_SECOND_SECRET") or None
        command(**flags, access=AccessSettings(second_secret, **own))

    decorated: Callable[..., None] = gathered
    for each in reversed(_FLAGS):
        decorated = each(decorated)
    return decorated
