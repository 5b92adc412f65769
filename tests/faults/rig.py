"""Two node processes under steady traffic, and the proof that none of it was lost or repeated."""

import asyncio
import itertools
import time
from collections import Counter, defaultdict
from functools import partial

from feedline.clients import FeedlineError
from feedline.protocol.position import Position
from prometheus_client.parser import text_string_to_metric_families

from ..support import site
from ..support.requests import send

# Bob and Cy are ordinary authors, whose posts are pushed. Star has enough followers to be pulled.
AUTHORS = ["bob", "cy", "star"]
READERS = ["ann", "dee"]
THRESHOLD = 3
APP = "app:ticker"
CHANNELS = {"home": AUTHORS, "user:bob": ["bob"], APP: [APP]}

_BETWEEN_WRITES_SECONDS = 0.1

# Long enough for a failover on a loaded machine.
until = partial(site.until, seconds=45)


class Listener:
    """A reader on one node, subscribed to every channel."""

    def __init__(self, site, user, node, start):
        self.node = node
        self._site, self._user, self._start = site, user, start
        self._sockets = []

    async def connect(self):
        """Goes on from the last event of each channel."""
        self.socket = await self._site.socket(self._user, url=self.node.url, channels=[APP])
        self._sockets.append(self.socket)
        for channel in CHANNELS:
            events = self.on(channel)
            await self.socket.subscribe(channel, events[-1]["position"] if events else self._start)
        return self

    def on(self, channel):
        return [message for socket in self._sockets for message in socket.on(channel)]

    def bodies(self, channel):
        return [message.get("data", {}).get("body", message["type"]) for message in self.on(channel)]


class Rig:
    def __init__(self, nodes, stack):
        self.nodes = nodes
        self.site = site.Site([node.url for node in nodes], stack)
        self.listeners = []
        # Bodies by sender, in the order in which they were acknowledged.
        self.acknowledged = defaultdict(list)
        # Requests that failed, by error code.
        self.failures = Counter()
        # The longest that each node's subscribers went without an event.
        self.pause_seconds = dict.fromkeys(nodes, 0.0)
        # Only without a database may a page lack a post that was acknowledged before it was asked for.
        self.pages_may_lag = False
        self._pages = []
        self._tasks = []
        self._stopping = False
        stack.push_async_callback(self._cancel)

    async def start(self):
        for reader, author in [*itertools.product(READERS, AUTHORS), ("fan", "star")]:
            await self.site.client(reader).follow(author)
        self._start = (await self.site.client("ann").home()).position
        for node in self.nodes:
            await self.listen(node)
        await self.on_path("redis")

        work = [self._keep_writing(sender) for sender in (*AUTHORS, APP)]
        work += [self._keep_reading(*pair) for pair in zip(READERS, self.nodes, strict=True)]
        self._tasks = [asyncio.create_task(each) for each in (*work, self._time_pauses())]
        await self.flows()

    async def listen(self, node):
        """Adds a subscriber, which asks for everything since the start."""
        user = READERS[len(self.listeners) % len(READERS)]
        self.listeners.append(await Listener(self.site, user, node, self._start).connect())

    async def flows(self, *nodes):
        """Waits until new writes by every sender have reached every subscriber on these nodes, or on all."""
        due = {sender: f"{sender} {len(self.acknowledged[sender]) + 3}" for sender in (*AUTHORS, APP)}

        def arrived():
            for task in self._tasks:
                assert not task.done(), task.result()
            return all(
                {due[sender] for sender in senders} <= set(listener.bodies(channel))
                for listener in self.listeners
                if listener.node in (nodes or self.nodes)
                for channel, senders in CHANNELS.items()
            )

        await until(arrived)

    async def on_path(self, path, *nodes):
        """Waits until /healthz/delivery reports this path."""
        expected = {"status": "ok" if path == "redis" else "degraded", "path": path}

        async def reported(node):
            await asyncio.sleep(0.03)
            return expected.items() <= (await send(node.url, "GET", "/healthz/delivery")).json.items()

        for node in nodes or self.nodes:
            await until(partial(reported, node))

    async def metric(self, name, *nodes, **labels):
        """Its sum over these nodes, or over all."""
        total, token = 0, self.site.token("ops", scope="ops")
        for node in nodes or self.nodes:
            text = (await send(node.url, "GET", "/metrics", token=token)).content.decode()
            total += sum(
                sample.value
                for family in text_string_to_metric_families(text)
                for sample in family.samples
                if sample.name == f"feedline_{name}" and labels.items() <= sample.labels.items()
            )
        return total

    async def metric_reaches(self, least, name, *nodes, **labels):
        async def reached():
            await asyncio.sleep(0.1)
            return await self.metric(name, *nodes, **labels) >= least

        await until(reached)

    async def verify(self):
        """The cluster is back on Redis, and every stream and page was right throughout."""
        await self.on_path("redis")
        hits = await self.metric("cache_lookups_total", cache="timelines", result="hit")
        await self.flows()
        await self.metric_reaches(hits + 2, "cache_lookups_total", cache="timelines", result="hit")
        self._stopping = True
        await asyncio.gather(*self._tasks)
        print("Delivery paused for", " and ".join(f"{each:.1f} s" for each in self.pause_seconds.values()))

        # A repeat of anything earlier would come before these.
        for sender in "bob", APP:
            await self._write(self._clients(sender), sender, f"{sender} last")
        for listener, channel in itertools.product(self.listeners, CHANNELS):
            await self._verify_stream(listener, channel)
        await self._verify_pages(self.listeners[0].on("home"))
        for node in self.nodes:
            assert "Traceback" not in node.output() and '"level": "error"' not in node.output()

    async def _verify_stream(self, listener, channel):
        senders = CHANNELS[channel]
        await listener.socket.wait_for(lambda: f"{senders[0]} last" in listener.bodies(channel))
        bodies = listener.bodies(channel)
        by_sender = defaultdict(list)
        for body in bodies:
            by_sender[body.split()[0]].append(body)
        assert by_sender == {sender: self.acknowledged[sender] for sender in senders}
        positions = [Position.parse(event["position"]) for event in listener.on(channel)]
        assert positions == sorted(set(positions))
        assert bodies == self.listeners[0].bodies(channel)

    async def _verify_pages(self, events):
        newest_first = {event["data"]["body"]: Position.parse(event["position"]) for event in events[::-1]}
        for reader, node in itertools.product(READERS, self.nodes):
            client = self.site.client(reader, url=node.url)
            assert [post.body async for post in client.home(limit=100)] == list(newest_first)
        for acknowledged, page in self._pages:
            # A page holds all that came before its position, and may hold some of what came after.
            shown, position = [post.body for post in page.items], Position.parse(page.position)
            assert (
                shown == [body for body, at in newest_first.items() if at <= position or body in shown][:100]
            )
            assert self.pages_may_lag or all(newest_first[body] <= position for body in acknowledged)

    def _clients(self, sender):
        make = self.site.backend if sender == APP else partial(self.site.client, sender)
        return itertools.cycle([make(url=node.url) for node in self.nodes])

    async def _keep_writing(self, sender):
        clients = self._clients(sender)
        while not self._stopping:
            await self._write(clients, sender, f"{sender} {len(self.acknowledged[sender])}")
            await asyncio.sleep(_BETWEEN_WRITES_SECONDS)

    async def _write(self, clients, sender, body):
        """Goes to the nodes in turn, as through a load balancer that leaves out one that is frozen."""
        for client in clients:
            if any(node.frozen and node.url == client.url for node in self.nodes):
                continue
            write = (
                partial(client.publish, APP, {"body": body})
                if sender == APP
                else partial(client.create_post, body)
            )
            if await self._attempt(write(idempotency_key=body)):
                return self.acknowledged[sender].append(body)
            await asyncio.sleep(0.05)

    async def _keep_reading(self, reader, node):
        client = self.site.client(reader, url=node.url)
        while not self._stopping:
            latest = {body for author in AUTHORS for body in self.acknowledged[author][-1:]}
            if page := await self._attempt(client.home(limit=100)):
                self._pages.append((latest, page))
            await asyncio.sleep(0.2)

    async def _attempt(self, request):
        try:
            return await asyncio.wait_for(request, 1)
        except TimeoutError:
            self.failures["timeout"] += 1
        except FeedlineError as error:
            assert error.code in ("unavailable", "unreachable")
            self.failures[error.code] += 1

    async def _time_pauses(self):
        last = {}
        while not self._stopping:
            for listener, channel in itertools.product(self.listeners[:2], CHANNELS):
                count, now = len(listener.on(channel)), time.monotonic()
                before, since = last.setdefault((listener, channel), (count, now))
                self.pause_seconds[listener.node] = max(self.pause_seconds[listener.node], now - since)
                if count > before:
                    last[listener, channel] = count, now
            await asyncio.sleep(0.05)

    async def _cancel(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
