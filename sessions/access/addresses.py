"""Where a request came from."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

# Some proxies add the port.
_WITH_PORT = re.compile(r"([0-9.]+):[0-9]+|\[(.+)\](?::[0-9]+)?")
_MAX_CHARS = 60


def client_address(peer: str, forwarded: Iterable[str], proxies: Sequence[IPv4Network | IPv6Network]) -> str:
    """Walks X-Forwarded-For back from the peer, for as long as each hop is a proxy of ours. What stands
    further left is the client's own say."""
    hops = ",".join(forwarded).split(",")
    address = _parsed(peer)
    while address and hops and any(address in network for network in proxies):
        if (earlier := _parsed(hops.pop().strip()[:_MAX_CHARS])) is None:
            break
        address = earlier
    return str(address or peer)


@lru_cache(maxsize=1_024)
def network_of(address: str) -> str:
    """What counts as one address. An IPv6 customer is given a whole /64."""
    parsed = _parsed(address)
    if isinstance(parsed, IPv6Address):
        return str(IPv6Network((int(parsed), 64), strict=False))
    return str(parsed or address)


@lru_cache(maxsize=1_024)
def _parsed(text: str) -> IPv4Address | IPv6Address | None:
    if match := _WITH_PORT.fullmatch(text):
        text = match[1] or match[2]
    try:
        # A zone is free text, and says nothing of who is there.
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
