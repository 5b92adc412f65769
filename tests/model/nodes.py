"""The deployment as real processes, which can be killed, and the ways in to it that outlast a crash."""

import asyncio
import contextlib
import secrets
import time
from collections import defaultdict
from dataclasses import replace

from aiohttp import web
from feedline.clients import FeedlineError
from feedline.content import counts
from feedline.server.jobs import upkeep_of
from feedline.server.scheduler import run_now
from feedline.server.settings import Settings
from feedline.server.stores import open_for_writing
from feedline.store import readers, tables
from sqlalchemy import delete
from websockets.exceptions import WebSocketException

from ..support.bell import WEBHOOK_SECRET, is_quiet, rows_in
from ..support.nodes import NodeProcess
from ..support.site import Site, until
from .model import seq_of
from .state import BACKEND

# With five people, authors keep crossing this threshold. Clients resume from heartbeats too.
# However long a run takes, a viewer counts once.
_FLAGS = "--celebrity-threshold", 2, "--heartbeat-seconds", 0.2, "--view-window-seconds", 86_400
# As in conftest.py: on a busy machine, a page would be served from an old order by chance.
_PRELUDE = "from feedline.feeds import snapshots; snapshots._HOT_BELOW_SECONDS = 0; "


def claims_of(user):
    return {"scope": "backend"} if user == BACKEND else {"channels": ["app:*"]}


class Gate:
    """A publish gate that is told its verdict on each text beforehand. It takes the mobile pushes too."""

    def __init__(self):
        self.verdicts, self.pushed = {}, defaultdict(list)
        self.app = web.Application()
        self.app.router.add_post("/", self._judge)
        self.app.router.add_post("/push", self._take_push)

    async def _judge(self, request):
        return web.json_response(self.verdicts[(await request.json())["data"]["body"]])

    async def _take_push(self, request):
        data = (await request.json())["data"]
        for user in data["users"]:
            self.pushed[user].append(data["notification"])
        return web.Response()


class Nodes:
    @classmethod
    async def start(cls, folder, stack, database=None, redis=None, gate_url=None):
        given = {"--database": database, "--redis": redis and redis.url, "--gate-url": gate_url}
        given["--push-url"] = gate_url and f"{gate_url}push"
        flags = [part for pair in given.items() if pair[1] for part in pair]
        self = cls()
        self.redis, self.is_crashing, self.is_redis_down = redis, False, False
        self.processes = [
            NodeProcess(folder, *_FLAGS, *flags, FEEDLINE_WEBHOOK_SECRET=WEBHOOK_SECRET)
            for _ in range(2 if redis else 1)
        ]
        for process in self.processes:
            process.command[2] = _PRELUDE + process.command[2]
            stack.push(process)
        await asyncio.gather(*(asyncio.to_thread(process.start) for process in self.processes))
        self.site = Site([process.url for process in self.processes], stack)
        # To start background work, and know when it is done. What it came to is asked of the nodes.
        self._settings = Settings(data_dir=folder / "data", database=database)
        self.database, self.writer = await stack.enter_async_context(open_for_writing(self._settings, "test"))
        if gate_url:
            # Pushes begin where the log stands at their first run.
            await until(lambda: self.database.read(readers.position_of, "pushes"))
        return self

    async def run_job(self, name, **settings):
        """As `feedline job` does, without the second that a process takes to start."""
        jobs = upkeep_of(self.database, self.writer, replace(self._settings, **settings), time.time).jobs
        await run_now(self.database, jobs[name], on_busy=lambda: None)

    async def kill(self, process):
        await asyncio.to_thread(process.stop)
        # Its jobs would be taken over in ten seconds. That wait is cut short.
        jobs = delete(tables.leases).where(
            tables.leases.c.name.startswith("job:"), tables.leases.c.note == ""
        )
        await self.database.write(lambda connection: connection.execute(jobs).rowcount)

    async def store_views(self, count):
        """Waits until the nodes have written that many."""

        def is_done(connection):
            return rows_in(connection, tables.viewing.view_records) >= count

        await until(lambda: self.database.read(is_done))

    async def rest(self):
        """Waits until all is counted, and every bell has rung."""

        def is_done(connection):
            return counts.oldest_change(connection) is None and is_quiet(connection)

        await until(lambda: self.database.read(is_done))

    def faults(self):
        lines = (line for process in self.processes for line in process.output().splitlines())
        return [line for line in lines if "Traceback" in line or '"level": "error"' in line]


class Caller:
    """Asks one node. During a crash, it repeats a request that got no answer on one node after another."""

    def __init__(self, nodes, clients):
        self._nodes, self._clients = nodes, clients

    async def request(self, method, path, *body, **options):
        key = secrets.token_hex(8) if method == "POST" else None
        async with asyncio.timeout(90):
            while True:
                for client in self._clients:
                    try:
                        return await client.request(method, path, *body, idempotency_key=key, **options)
                    except FeedlineError as error:
                        if not (self._nodes.is_crashing and error.code == "unreachable"):
                            raise
                await asyncio.sleep(0.05)


class Witness:
    """A steady subscriber to a user's home, or to `all`. Its token is the backend's, which is not revoked."""

    def __init__(self, site, user):
        self._site, self._user = site, user
        self._socket, self._lock = None, asyncio.Lock()

    async def connect(self, since=None):
        socket = await self._site.socket()
        acting = {} if self._user == BACKEND else {"as": self._user}
        reply = await socket.command("hello", token=self._site.token(BACKEND, scope="backend"), **acting)
        assert reply["ok"], reply
        position = await socket.subscribe("home" if acting else "all", since)
        self._socket = socket
        return position

    async def find(self, is_wanted, since):
        """The message past that position."""

        async def look():
            async with self._lock:
                if self._socket.close_code is not None:
                    # Its node may be down, or its user suspended.
                    with contextlib.suppress(OSError, WebSocketException, AssertionError):
                        await self.connect(since)
            for message in reversed(self._socket.messages):
                if "position" in message and seq_of(message["position"]) <= seq_of(since):
                    break
                if is_wanted(message):
                    return message

        return await until(look, 40)
