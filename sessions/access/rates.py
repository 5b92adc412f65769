"""Rate limits. Each node decides from its own memory, and charges what its peers say was spent there.

What was spent rides on the nodes' leases, so no request waits for it and Redis has no part in it. A burst
that reaches several nodes before they have told each other is paid back by a longer wait.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Literal

import prometheus_client

from ...protocol.errors import RateLimited
from .addresses import network_of
from .caller import Caller
from .settings import AccessSettings, Rate

LIMITED = prometheus_client.Counter("feedline_rate_limited", "Refusals by a rate limit.", ["limit"])

Action = Literal["write", "search", "command", "connect"]
# A node's latest reports: the number of each, and what was spent since the one before, by limit and spender.
Reports = list[tuple[int, dict[str, dict[str, int]]]]

_MAX_SPENDERS = 100_000
# Those who spend little on a node are left to its own count.
_SPENDERS_REPORTED = 100
# A peer that reads less often than this node reports still finds them all.
_REPORT_SECONDS = 2.5
_URGE_SECONDS = 1


class Allowances:
    """One limit. For each spender it keeps only when their allowance will be whole again."""

    def __init__(self, rate: Rate) -> None:
        self.rate = rate
        self.unreported = Counter[str]()
        self._seconds_each = rate.seconds / rate.count
        self._whole_at: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._whole_at)

    def spend(self, spender: str, count: int, now: float) -> float:
        """Returns 0, or spends nothing and returns the seconds until there will be enough."""
        count = min(count, self.rate.count)
        owed_seconds = max(0, self._whole_at.get(spender, now) - now)
        # The margin is for rounding.
        if (wait := owed_seconds - self.rate.seconds + count * self._seconds_each) > self._seconds_each / 100:
            return wait
        self.charge(spender, count, now)
        self.unreported[spender] += count
        return 0

    def refund(self, spender: str) -> None:
        if spender in self._whole_at:
            self._whole_at[spender] -= self._seconds_each
            self.unreported[spender] -= 1

    def charge(self, spender: str, count: int, now: float) -> None:
        self._whole_at[spender] = max(now, self._whole_at.pop(spender, now)) + count * self._seconds_each
        if len(self._whole_at) > _MAX_SPENDERS:
            self._whole_at = dict(islice(self._whole_at.items(), _MAX_SPENDERS // 2, None))
            self.unreported.clear()

    def take_heaviest(self, now: float) -> dict[str, int]:
        """Also forgets those whose allowance is whole."""
        self._whole_at = {spender: at for spender, at in self._whole_at.items() if at > now}
        spent, self.unreported = self.unreported, Counter[str]()
        return {spender: count for spender, count in spent.most_common(_SPENDERS_REPORTED) if count}


class Rates:
    def __init__(self, settings: AccessSettings, clock: Callable[[], float] = time.monotonic) -> None:
        # Called when the peers should hear at once, since someone has run out.
        self.on_urgent: Callable[[], None] = lambda: None
        self._clock = clock
        self._limits = {
            name.removesuffix("_rate"): Allowances(rate)
            for name, rate in vars(settings).items()
            if isinstance(rate, Rate)
        }
        self._reports: deque[tuple[float, int, dict[str, dict[str, int]]]] = deque()
        self._reported = 0
        # The last report of each peer that has been charged.
        self._heard: dict[str, int] = {}
        self._urged_at = -float("inf")

    def spend(self, action: Action, caller: Caller | None, address: str | None, count: int = 1) -> None:
        if caller is None or caller.user is None:
            name, spender = f"address_{action}", network_of(address or "")
        elif caller.is_backend:
            return
        else:
            name, spender = action, caller.user
        now, limit = self._clock(), self._limits.get(name)
        if limit is None or not (wait := limit.spend(spender, count, now)):
            return

        LIMITED.labels(name).inc()
        # Only after a burst. Someone who keeps pressing against the limit is no news.
        reported = sum(spent.get(name, {}).get(spender, 0) for *_, spent in self._reports)
        burst = reported + limit.unreported[spender] > limit.rate.count / 2
        if burst and now > self._urged_at + _URGE_SECONDS:
            self._urged_at = now
            self.on_urgent()
        whose = "this user" if name == action else "this address"
        stated = f"{limit.rate.count} in {limit.rate.seconds:g} s"
        raise RateLimited(f"{whose} is past the {action} limit, {stated}", wait)

    def refund_connect(self, address: str | None) -> None:
        """A handshake shows no token, so it is charged to its address until it proves to be a user's."""
        if (limit := self._limits.get("address_connect")) is not None:
            limit.refund(network_of(address or ""))

    def report(self) -> Reports:
        now = self._clock()
        if spent := {name: own for name, limit in self._limits.items() if (own := limit.take_heaviest(now))}:
            self._reported += 1
            self._reports.append((now, self._reported, spent))
        while self._reports and self._reports[0][0] < now - _REPORT_SECONDS:
            self._reports.popleft()
        return [(number, spent) for _, number, spent in self._reports]

    def hear(self, peers: Mapping[str, Reports]) -> None:
        now = self._clock()
        for peer, reports in peers.items():
            for number, spent in reports:
                if number > self._heard.get(peer, 0):
                    for name in spent.keys() & self._limits.keys():
                        for spender, count in spent[name].items():
                            self._limits[name].charge(spender, count, now)
        self._heard = {peer: reports[-1][0] for peer, reports in peers.items() if reports}
