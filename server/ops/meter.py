"""Turns the metrics that Prometheus reads into the dashboard's figures, so nothing is counted twice."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

from msgspec import Struct
from prometheus_client import REGISTRY, Gauge

from ...channels.hub import LATENCY_BOUNDS, Hub
from ..collector import resident_bytes
from .intake import Intake, open_file_limit
from .models import Figures

Key = TypeVar("Key")

# Prometheus's own figures of a process are missing under --workers.
MEMORY = Gauge("feedline_memory_bytes", "Resident memory.", multiprocess_mode="livesum")
FILE_LIMIT = Gauge("feedline_open_file_limit", "The limit of open files.", multiprocess_mode="livesum")
TASKS = Gauge("feedline_tasks", "Tasks on the event loop.", multiprocess_mode="livesum")

# Longer than a reading takes to reach another node, so that no spike falls between two looks.
_WINDOW_TICKS = 3

# The samples that are read, each with the label that it is split by.
_LABELS = {
    "feedline_connects_total": "",
    "feedline_closes_total": "reason",
    "feedline_refusals_total": "",
    "feedline_deliveries_total": "",
    "feedline_delivery_seconds_bucket": "le",
    "feedline_cache_lookups_total": "result",
    "feedline_relay_lag_events": "kind",
    "feedline_score_lag_seconds": "",
}


class Reading(Struct, omit_defaults=True):
    """A node's figures, in a form that can be added to others'. Rates are per second."""

    connects: float = 0
    closes: dict[str, float] = {}
    refusals: float = 0
    deliveries: float = 0
    # Rounds of delivery within each of LATENCY_BOUNDS and not the one before, and then beyond them all.
    latencies: list[int] = []
    cache_lookups: dict[str, float] = {}
    relay_lag_events: float | None = None
    score_lag_seconds: float | None = None
    loop_lag_seconds: float = 0
    memory_bytes: int = 0


class _Tick(NamedTuple):
    at: float
    samples: dict[str, dict[str, float]]
    # These two cover the time since the tick before.
    loop_lag_seconds: float
    heat: list[dict[str, int]]


class Meter:
    def __init__(self, intake: Intake, hubs: Sequence[Hub]) -> None:
        self.reading = Reading()
        self._intake = intake
        self._hubs = hubs
        self._ticks = deque([self._take()], maxlen=_WINDOW_TICKS + 1)

    def _take(self) -> _Tick:
        heat = [hub.take_heat() for hub in self._hubs]
        return _Tick(time.monotonic(), _samples(), self._intake.take_worst_lag_seconds(), heat)

    @property
    def _window_seconds(self) -> float:
        return max(1, self._ticks[-1].at - self._ticks[0].at)

    def tick(self) -> None:
        """Called once a second."""
        self._ticks.append(last := self._take())
        first, *later = self._ticks

        def growth(name: str) -> dict[str, float]:
            return {key: value - first.samples[name].get(key, 0) for key, value in last.samples[name].items()}

        def rates(name: str) -> dict[str, float]:
            return {key: round(more / self._window_seconds, 2) for key, more in growth(name).items() if more}

        MEMORY.set(memory_bytes := resident_bytes())
        FILE_LIMIT.set(open_file_limit())
        TASKS.set(len(asyncio.all_tasks()))
        within = [0, *growth("feedline_delivery_seconds_bucket").values()]
        self.reading = Reading(
            connects=sum(rates("feedline_connects_total").values()),
            closes=rates("feedline_closes_total"),
            refusals=sum(rates("feedline_refusals_total").values()),
            deliveries=sum(rates("feedline_deliveries_total").values()),
            latencies=[int(upper - lower) for lower, upper in pairwise(within)],
            cache_lookups=rates("feedline_cache_lookups_total"),
            relay_lag_events=_worst(last.samples["feedline_relay_lag_events"].values()),
            score_lag_seconds=_worst(last.samples["feedline_score_lag_seconds"].values()),
            loop_lag_seconds=round(max(tick.loop_lag_seconds for tick in later), 4),
            memory_bytes=memory_bytes,
        )

    def route_rates(self) -> dict[str, float]:
        """Deliveries a second on each route that had any."""
        counts = _summed(heat for tick in list(self._ticks)[1:] for heat in tick.heat)
        seconds = self._window_seconds
        return {route: count / seconds for route, count in counts.items()}


def figures_of(readings: Sequence[Reading], connections: int) -> Figures:
    latencies = _summed(dict(enumerate(reading.latencies)) for reading in readings)
    lookups = _summed(reading.cache_lookups for reading in readings)
    return Figures(
        time=round(time.time(), 3),
        connections=connections,
        connects_per_second=sum(reading.connects for reading in readings),
        closes_per_second=_summed(reading.closes for reading in readings),
        refusals_per_second=sum(reading.refusals for reading in readings),
        deliveries_per_second=sum(reading.deliveries for reading in readings),
        latency_p50_seconds=quantile(0.5, list(latencies.values())),
        latency_p99_seconds=quantile(0.99, list(latencies.values())),
        relay_lag_events=_worst(reading.relay_lag_events for reading in readings),
        score_lag_seconds=_worst(reading.score_lag_seconds for reading in readings),
        cache_hit_ratio=lookups.get("hit", 0) / sum(lookups.values()) if any(lookups.values()) else None,
        loop_lag_seconds=max(reading.loop_lag_seconds for reading in readings),
        memory_bytes=sum(reading.memory_bytes for reading in readings),
    )


def quantile(share: float, counts: Sequence[float]) -> float | None:
    """Interpolates within a bucket, as Prometheus does. Beyond the last bound it gives that bound."""
    if not (rank := share * sum(counts)):
        return None
    buckets = zip(pairwise((0, *LATENCY_BOUNDS)), counts, accumulate(counts), strict=False)
    for (lower, upper), count, so_far in buckets:
        if so_far >= rank:
            return round(upper - (upper - lower) * (so_far - rank) / count, 5)
    return LATENCY_BOUNDS[-1]


def _samples() -> dict[str, dict[str, float]]:
    found = {name: dict[str, float]() for name in _LABELS}
    for metric in REGISTRY.restricted_registry(_LABELS).collect():
        for sample in metric.samples:
            values, key = found[sample.name], sample.labels.get(_LABELS[sample.name], "")
            values[key] = values.get(key, 0) + sample.value
    return found


def _summed(parts: Iterable[Mapping[Key, float]]) -> dict[Key, float]:
    total: dict[Key, float] = {}
    for part in parts:
        for key, value in part.items():
            total[key] = total.get(key, 0) + value
    return total


def _worst(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None and math.isfinite(value)), default=None)
