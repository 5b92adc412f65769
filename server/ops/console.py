"""The whole cluster, as any one node shows it to an operator.

Each node's report rides on the lease that it renews anyway, so a node that dies drops out of the count
when its lease ends. What takes a walk over the connections is asked for, and only while someone looks.
"""

import asyncio
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

import msgspec
from msgspec import Struct

from ...channels.hub import Hub
from ...channels.tail import Path
from ...fanout.probe import Probe
from ...protocol.errors import Refusal
from ...protocol.names import OPS
from ...sessions.registry import Registry
from ...store import settings as stored
from ...store.database import Database, Unavailable
from ..background import Background
from ..membership import Member, Membership, read_members
from ..settings import Settings
from .drain import Drain
from .inspection import Inspector, Question, TakeSurvey, merge_connections, merge_surveys
from .intake import Intake, open_file_limit
from .meter import Meter, Reading, figures_of
from .models import Connections, Figures, Node, State, Stats, Survey
from .noticeboard import Noticeboard
from .pauses import watch_collector

Answer = TypeVar("Answer", Survey, Connections)

_TICK_SECONDS = 1
_HISTORY_TICKS = 300


class Report(Struct):
    """All have defaults: a node that is starting has reported nothing, and versions mix during a deploy."""

    server: str = ""
    state: State = "serving"
    path: Path | None = None
    lanes: int = 0
    uptime_seconds: float = 0
    open_file_limit: int = 0
    connections: int = 0
    reading: Reading = msgspec.field(default_factory=Reading)


_decode_report = msgspec.json.Decoder(Report).decode


class Console:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        membership: Membership,
        registry: Registry,
        intake: Intake,
        hubs: Sequence[Hub],
        probe: Probe,
    ) -> None:
        self.intake = intake
        self.drain = Drain(registry, intake, settings)
        self.history: deque[Figures] = deque(maxlen=_HISTORY_TICKS)
        self._settings = settings
        self._database = database
        self._membership = membership
        self._registry = registry
        self._hubs = hubs
        self._probe = probe
        self._server = settings.supervisor or membership.id
        self._started_at = time.monotonic()
        self._threshold: int | None = None
        self._meter = Meter(intake, hubs)
        self._inspector = Inspector(membership.id, registry, hubs, self._meter)
        self._board = Noticeboard(database, membership.id, self._server, self._inspector.answer, self.drain)

    def start(self, background: Background) -> None:
        self._membership.report = lambda: msgspec.json.encode(self._report())
        background.start("watching the event loop", self.intake.watch_loop)
        background.start("watching the collector", watch_collector)
        background.start("the noticeboard", self._board.run)
        background.start("the figures", self._keep_figures)
        background.start("the survey", self._keep_surveying)

    async def stats(self) -> Stats:
        # A database that has stopped answering is not waited for.
        if members := self._membership.members:
            with suppress(Unavailable):
                members = await self._database.read(read_members)
                self._threshold = await self._database.read(stored.celebrity_threshold)
        return self._stats(members)

    async def survey(self) -> Survey:
        return merge_surveys(*await self._ask(TakeSurvey(), Survey))

    async def connections(self, question: Question) -> Connections:
        return merge_connections(*await self._ask(question, Connections))

    async def set_threshold(self, followers: int) -> None:
        await self._database.write(partial(stored.set_celebrity_threshold, followers=followers))
        self._threshold = followers

    async def order_drain(self, node: str, *, wanted: bool) -> None:
        reports = self._reports(await self._database.read(read_members))
        if node not in reports or not reports[node].server:
            raise Refusal("not_found", f"no running node has the id {node[:60]!r}: see /v1/ops/stats")
        await self._board.order_drain(reports[node].server, wanted=wanted)

    async def _ask(self, question: Question, shape: type[Answer]) -> tuple[list[Answer], list[str]]:
        """The answers, and the nodes that gave none."""
        peers = (await self._database.read(read_members)).keys() - {self._membership.id}
        own = cast(Answer, self._inspector.answer(question))
        answers = await self._board.ask(question, peers, shape)
        return [own, *answers.values()], sorted(peers - answers.keys())

    def _report(self) -> Report:
        return Report(
            self._server,
            self.intake.state,
            self._probe.path if self._probe.is_fresh else None,
            self._membership.lanes_held,
            round(time.monotonic() - self._started_at),
            open_file_limit(),
            len(self._registry),
            self._meter.reading,
        )

    def _reports(self, members: Mapping[str, Member]) -> dict[str, Report]:
        reports = {node: _decode_report(member.report) for node, member in members.items()}
        return reports | {self._membership.id: self._report()}

    def _stats(self, members: Mapping[str, Member]) -> Stats:
        reports = self._reports(members)
        nodes = [_node(id, members.get(id, self._membership.me), report) for id, report in reports.items()]
        nodes.sort(key=lambda node: (node.name, node.id))
        figures = _figures(reports)
        return Stats(
            figures.connections, nodes, figures, self._threshold, bool(self._settings.redis), not members
        )

    async def _keep_figures(self) -> None:
        while True:
            self._meter.tick()
            self.history.append(_figures(self._reports(self._membership.members)))
            if self._is_watched:
                self._show("stats", self._stats(self._membership.members))
            await asyncio.sleep(_TICK_SECONDS)

    async def _keep_surveying(self) -> None:
        """Apart from the figures, which must go on while the database or a node does not answer."""
        while True:
            if self._is_watched:
                self._threshold = await self._database.read(stored.celebrity_threshold)
                self._show("survey", await self.survey())
            await asyncio.sleep(_TICK_SECONDS)

    @property
    def _is_watched(self) -> bool:
        return any(hub.listens_on(OPS) for hub in self._hubs)

    def _show(self, kind: str, data: Struct) -> None:
        """This is state, so a watcher that is not reading misses nothing by being skipped."""
        message = {"type": kind, "channel": OPS, "data": msgspec.to_builtins(data)}
        for session in [session for session in self._registry.sessions if OPS in session.subscriptions]:
            if not session.link.paused:
                session.link.send(message)


def _figures(reports: Mapping[str, Report]) -> Figures:
    readings = [report.reading for report in reports.values()]
    return figures_of(readings, sum(report.connections for report in reports.values()))


def _node(id: str, member: Member, report: Report) -> Node:
    return Node(
        id,
        member.name,
        member.role,
        report.state,
        report.path,
        report.lanes,
        report.uptime_seconds,
        report.open_file_limit,
        report.connections,
        _figures({id: report}),
    )
