"""Reads --redis."""

import ssl
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, cast
from urllib.parse import parse_qsl, unquote, urlsplit

from ...protocol.errors import SetupError

Mode = Literal["", "sentinel", "cluster"]

_SCHEMES = [base + mode for base in ("redis", "rediss") for mode in ("", "+sentinel", "+cluster")]
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_OPTIONS = (*_TLS_OPTIONS, "sentinel_username", "sentinel_password")


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True, repr=False)
class RedisUrl:
    mode: Mode
    # The one server, or the sentinels, or some of the cluster's servers.
    seeds: list[Address]
    username: str | None
    password: str | None
    # The name under which the sentinels know the primary.
    service: str
    db: int
    tls: ssl.SSLContext | None
    options: dict[str, str]

    @classmethod
    def parse(cls, url: str) -> Self:
        """Errors never repeat the URL, which may hold a password."""
        scheme, _, rest = url.partition("://")
        if scheme not in _SCHEMES:
            raise SetupError(f"--redis must begin with one of {', '.join(name + '://' for name in _SCHEMES)}")
        base, _, mode = scheme.partition("+")

        location, _, query = rest.partition("?")
        authority, *path = location.rstrip("/").split("/")
        credentials, _, hosts = authority.rpartition("@")
        username, _, password = credentials.partition(":")
        service = unquote(path.pop(0)) if mode == "sentinel" and path else ""
        # A `+` in a password is no space.
        options = dict(parse_qsl(query.replace("+", "%2B"), keep_blank_values=True))
        unknown = options.keys() - _OPTIONS
        try:
            # What follows a `?` in a password must not be quoted as an option.
            if unknown and "@" in query:
                raise ValueError
            seeds = [_address(host, 26379 if mode == "sentinel" else 6379) for host in hosts.split(",")]
            (db,) = map(int, path or ["0"])
        except ValueError:
            raise SetupError(
                "--redis must look like redis://:PASSWORD@HOST:PORT/DB, with the password percent-encoded"
            ) from None

        if unknown:
            raise SetupError(f"--redis has no option {min(unknown)!r}, only {', '.join(_OPTIONS)}")
        if mode == "sentinel" and not service:
            raise SetupError("--redis needs the primary's name: redis+sentinel://HOST:PORT,HOST:PORT/NAME")
        if mode == "cluster" and db:
            raise SetupError("--redis names a database, but a cluster has only database 0")
        if not mode and len(seeds) > 1:
            raise SetupError("--redis names several hosts: use redis+sentinel:// or redis+cluster://")
        if base == "redis" and options.keys() & _TLS_OPTIONS:
            raise SetupError("--redis has TLS options, so it must begin with rediss")
        tls = _tls(options) if base == "rediss" else None
        user, secret = unquote(username) or None, unquote(password) or None
        return cls(cast(Mode, mode), seeds, user, secret, service, db, tls, options)


def _address(host: str, default_port: int) -> Address:
    parts = urlsplit(f"//{host}")
    if not parts.hostname:
        raise ValueError(host)
    return Address(parts.hostname, parts.port or default_port)


def _tls(options: dict[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options.get("ssl_ca_certs"))
        if "ssl_certfile" in options:
            context.load_cert_chain(options["ssl_certfile"], options.get("ssl_keyfile"))
    except OSError as error:
        raise SetupError(f"--redis names a TLS file that cannot be read: {error.strerror}") from None
    return context
