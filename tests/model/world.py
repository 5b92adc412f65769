"""A site and its model, moved forward together in rounds of concurrent actions."""

import asyncio
import contextlib
import itertools
import random
import time
from functools import partial

from feedline.protocol.position import Position

from ..support.discussion import community
from . import images, pages
from .actions import WEIGHTS
from .devices import Device
from .model import BACKEND, CHANNELS, COMMUNITIES, THREADS, TOPICS, USERS, History, seq_of
from .nodes import Caller, Witness, claims_of
from .state import Event, Skip, State


def _essence(data):
    """Without what other writes of the round may have changed."""
    if "counts" in (data or ()):
        return data | {"counts": None, "author": data["author"]["id"]}
    return data


class World:
    @classmethod
    async def open(cls, nodes, gate, seed):
        site, state = nodes.site, State()
        for name in COMMUNITIES:
            await community(site, name)
        for reference, author, name in zip(THREADS, USERS, [COMMUNITIES[0], None], strict=False):
            content = {"body": f"{author} 0", "kind": "question", "community": name}
            content["foreign_id"] = reference.removeprefix("ext:")
            if gate:
                gate.verdicts[content["body"]] = {"verdict": "later"}
            await site.backend(author).request("POST", "/v1/posts", content)
            state.put(
                await site.backend().request("PUT", f"/v1/posts/{reference}/status", {"status": "live"})
            )

        witnesses = {user: Witness(site, user) for user in [*USERS, BACKEND]}
        for witness in witnesses.values():
            start = await witness.connect()
        world = cls(nodes, gate, seed, witnesses, History(start, state))
        await asyncio.gather(*map(world.reconnect, world.devices))
        return world

    def __init__(self, nodes, gate, seed, witnesses, history):
        self.nodes, self.site, self.gate = nodes, nodes.site, gate
        self.history, self.random = history, random.Random(seed)
        self._witnesses, self._callers = witnesses, {}
        for user in witnesses:
            self.sign_in(user)
        # For use after an action's first wait, when it may no longer make random choices.
        self.backend = self._callers[BACKEND, False][0]
        self.operators = [self.site.client("operator", url=url, scope="ops") for url in self.site.urls]
        self.first_write = asyncio.Event()
        self.serial, self.day = itertools.count(), time.gmtime().tm_yday
        self._claimed, self._relied_on, self._written = set(), set(), []

        watched = [pair for kind in CHANNELS.values() for pair in kind.watched]
        self.devices = [
            Device(self.site, history, user, [channel for viewer, channel in watched if viewer == user])
            for user in witnesses
        ]

    @property
    def state(self):
        """As it stood when this round began."""
        return self.history.state

    def unique(self, word):
        return f"{word} {next(self.serial)} {self.pick(TOPICS)}"

    def some_actions(self, count):
        """The rare ones go first, or the common would nearly always have claimed what they need."""
        return sorted(self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count), key=WEIGHTS.get)

    def device_of(self, user):
        return next(device for device in self.devices if device.viewer == user)

    def pick(self, options):
        if not options:
            raise Skip
        return self.random.choice(sorted(options) if isinstance(options, set | dict) else options)

    def claim(self, *things):
        """Keeps the outcome of a round's actions from depending on their order."""
        if not (self._claimed | self._relied_on).isdisjoint(things):
            raise Skip
        self._claimed.update(things)

    def rely_on(self, *things):
        """Any number of a round's actions may, as long as none changes them."""
        if not self._claimed.isdisjoint(things):
            raise Skip
        self._relied_on.update(things)

    def sign_in(self, user):
        own = [self.site.client(user, url=url, **claims_of(user)) for url in self.site.urls]
        acting = [self.site.backend(user, url=url) for url in self.site.urls]
        for by_backend, clients in (False, own), (True, acting):
            self._callers[user, by_backend] = [
                Caller(self.nodes, each) for each in itertools.permutations(clients)
            ]

    def client(self, user, *, by_backend=False):
        self.rely_on(("token", user))
        return self.pick(self._callers[user, by_backend])

    def reconnect(self, device):
        transport, url, share = self.pick(["json", "msgpack", "sse"]), self.pick(self.site.urls), self.share()

        async def reconnect():
            await device.drop(share)
            await device.connect(transport, url)

        return reconnect()

    def share(self):
        return self.pick([0, self.random.random(), 1])

    async def record(self, event, change=lambda state: None, *, witness=BACKEND, then=None, at=None):
        """Notes a write that has been answered, and returns its position.

        An answer does not tell where in a race its write landed, so a steady subscriber is asked. `event`
        is None if nobody is told: it then counts from `at`, or from the start of the round. `then` is an
        event that follows it at once.
        """
        self.first_write.set()
        start = self.history[-1].position
        if event and not (event.type == "message" and at):
            wanted = event.type, _essence(event.data)
            try:
                message = await self._witnesses[witness].find(
                    lambda each: (each["type"], _essence(each.get("data"))) == wanted, start
                )
            except AssertionError:
                raise AssertionError(f"{witness} was never sent {event}") from None
            event, at = event._replace(data=message.get("data")), message["position"]
        self._written.append((at or start, event or Event("untold"), change))
        if then:
            position = Position.parse(at)
            self._written.append((str(position._replace(seq=position.seq + 1)), then, lambda state: None))
        return at

    async def relate(self, request, change, homes, others=()):
        """A write that tells those users' homes, and any other (viewer, channel), to refresh.

        It must rely on the first user's token, since their witness is shut out while they are suspended.
        """
        await request
        event = Event("refresh", to=[*((user, "home") for user in homes), *others])
        await self.record(event, change, witness=homes[0])

    async def play(self, actions):
        """Each action makes all its random choices before it first waits, so a seed fixes them."""

        async def attempt(action):
            with contextlib.suppress(Skip):
                await action(self)

        self._claimed, self._relied_on, self._written = set(), set(), []
        self.history.rounds.append(self.history.now)
        self.first_write.clear()
        await asyncio.gather(*map(attempt, actions))
        for write in sorted(self._written, key=lambda write: seq_of(write[0])):
            self.history.add(*write)
        self._claimed = set()

    async def check(self):
        # How often a device must reconnect here depends on timing, which must not shift later choices.
        choices = self.random.getstate()
        await self.nodes.rest()
        self.history.rests.append(self.history.now)
        await asyncio.gather(*map(self._check_device, self.devices))
        await pages.check_pages(self)
        await images.check(self)
        await pages.eventually(self._check_watchers)
        self.random.setstate(choices)

    async def _check_device(self, device):
        await device.check(self.reconnect)
        for watch in device.watches:
            await watch.check_counts(partial(pages.comments_at, self))

    async def _check_watchers(self):
        watches = [watch for device in self.devices for watch in device.watches if watch.stream]
        for watch in watches:
            kind, _, watched = watch.channel.partition(":")
            if kind == "watchers":
                watch.read()
                assert watch.watchers == sum(each.channel == watched for each in watches), f"{watch} is wrong"
