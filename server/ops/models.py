"""What the routes under /v1/ops/ and the `ops` channel take and give. None means not measured."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...protocol.models import Input

State = Literal["serving", "overloaded", "draining"]


class Figures(Struct):
    """One moment of a node, or of the cluster. Rates cover the last few seconds, and lags are the worst."""

    time: float
    connections: int
    connects_per_second: float
    # By reason.
    closes_per_second: dict[str, float]
    refusals_per_second: float
    deliveries_per_second: float
    latency_p50_seconds: float | None
    latency_p99_seconds: float | None
    relay_lag_events: float | None
    score_lag_seconds: float | None
    cache_hit_ratio: float | None
    loop_lag_seconds: float
    memory_bytes: int


class Node(Struct):
    id: str
    name: str
    role: str
    state: State
    # Where its events come from. None if no probe has come lately.
    path: Literal["redis", "log"] | None
    lanes: int
    uptime_seconds: float
    open_file_limit: int
    connections: int
    figures: Figures


class Stats(Struct):
    connections: int
    nodes: list[Node]
    figures: Figures
    celebrity_threshold: int | None
    uses_redis: bool
    # If so, the database cannot be reached, and only the node that answers is counted.
    partial: bool


class History(Struct):
    items: list[Figures]


class HotChannel(Struct):
    channel: str
    subscribers: int
    deliveries_per_second: float


class Subscribed(Struct):
    channel: str
    position: str
    live: bool
    # How far back in the log it stands. Not all of those events need be its own.
    lag_events: int


class OpenConnection(Struct):
    node: str
    user: str | None
    kind: Literal["websocket", "sse"]
    # Written, and not yet taken by the kernel.
    backlog_bytes: int
    subscription_count: int
    # Furthest behind first, and cut short.
    subscriptions: list[Subscribed]


class Survey(Struct):
    channels: list[HotChannel]
    slow_readers: list[OpenConnection]
    # The ids of nodes that did not answer in time.
    silent_nodes: list[str] = []


class Connections(Struct):
    count: int
    # Cut short.
    items: list[OpenConnection]
    silent_nodes: list[str] = []


class Threshold(Input):
    followers: Annotated[int, Meta(ge=1, le=2**62)]
