"""What an operator can set about access. server/cli/access_flags.py gives each a flag."""

from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network


@dataclass(frozen=True)
class Rate:
    """`count` may come at once, and that allowance fills again over `seconds`."""

    count: int
    seconds: float


@dataclass(frozen=True)
class AccessSettings:
    # Accepted beside the secret, while one replaces the other.
    second_secret: str | None = field(default=None, repr=False)
    jwks_url: str | None = None
    issuer: str | None = None
    audience: str | None = None
    trusted_proxy: tuple[IPv4Network | IPv6Network, ...] = ()
    # For each user. None is no limit.
    write_rate: Rate | None = Rate(1_500, 30)
    search_rate: Rate | None = Rate(600, 60)
    command_rate: Rate | None = Rate(20_000, 20)
    connect_rate: Rate | None = Rate(3_000, 60)
    # For the signed-out at each address, which may be that of a whole office.
    address_write_rate: Rate | None = Rate(10_000, 20)
    address_search_rate: Rate | None = Rate(1_200, 60)
    address_command_rate: Rate | None = Rate(200_000, 20)
    address_connect_rate: Rate | None = Rate(60_000, 60)
    # On each node.
    sockets_per_user: int = 1_000
