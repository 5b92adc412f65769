"""A site and its model, moved forward together in rounds of concurrent actions."""

import asyncio
import contextlib
import itertools
import random

import pytest
from feedline.clients import FeedlineError

from .devices import Device, claims_of
from .model import BACKEND, CHANNELS, USERS, Event, History, seq_of


class Skip(Exception):
    """The action has nothing to act on, or another action of this round has claimed it."""


class World:
    @classmethod
    async def open(cls, site, seed):
        witnesses = {user: await site.socket(user, **claims_of(user)) for user in [*USERS, BACKEND]}
        for user, socket in witnesses.items():
            start = await socket.subscribe("all" if user == BACKEND else "home")
        world = cls(site, seed, witnesses, History(start))
        await asyncio.gather(*map(world.reconnect, world.devices))
        return world

    def __init__(self, site, seed, witnesses, history):
        self.site, self.history, self.random = site, history, random.Random(seed)
        self._witnesses = witnesses
        self._clients = {
            user: [site.client(user, url=url, **claims_of(user)) for url in site.urls] for user in witnesses
        }
        self._serial = itertools.count()
        self._claimed, self._written = set(), []

        watched = [pair for kind in CHANNELS.values() for pair in kind.watched]
        self.devices = [
            Device(site, history, user, [channel for viewer, channel in watched if viewer == user])
            for user in witnesses
        ]

    @property
    def state(self):
        """As it stood when this round began."""
        return self.history.state

    def unique(self, word):
        return f"{word} {next(self._serial)}"

    def pick(self, options):
        if not options:
            raise Skip
        return self.random.choice(sorted(options) if isinstance(options, set | dict) else options)

    def claim(self, *things):
        """Keeps the outcome of a round's actions from depending on their order."""
        if not self._claimed.isdisjoint(things):
            raise Skip
        self._claimed.update(things)

    def client(self, user):
        return self.pick(self._clients[user])

    def reconnect(self, device):
        transport, url, share = self.pick(["json", "msgpack", "sse"]), self.pick(self.site.urls), self.share()

        async def reconnect():
            await device.drop(share)
            await device.connect(transport, url)

        return reconnect()

    def share(self):
        return self.pick([0, self.random.random(), 1])

    async def write(self, request, event, change=lambda state, answer: None, witness=BACKEND):
        """Makes a request, and records the event that `event` makes of the answer.

        An answer does not tell where in a race its write landed, so a steady subscriber is asked.
        """
        socket = self._witnesses[witness]
        seen = len(socket.messages)
        answer = await request
        event = event(answer)

        def find():
            for message in socket.messages[seen:]:
                alike = (message["type"], message.get("data")) == (event.type, event.data)
                # One refresh looks like another, and one of an earlier round may only now arrive.
                if alike and seq_of(message["position"]) > self.history[-1].seq:
                    return message["position"]

        position = answer["position"] if event.type == "message" else await socket.wait_for(find)
        self._written.append((position, event, lambda state: change(state, answer)))

    async def relate(self, request, change, homes, others=()):
        """A write that tells those users' homes, and any other (viewer, channel), to refresh."""
        event = Event("refresh", to=[*((user, "home") for user in homes), *others])
        await self.write(request, lambda _: event, lambda state, _: change(state), witness=homes[0])

    async def play(self, actions):
        """Each action makes all its random choices before it first waits, so a seed fixes them."""

        async def attempt(action):
            with contextlib.suppress(Skip):
                await action(self)

        await asyncio.gather(*map(attempt, actions))
        for write in sorted(self._written, key=lambda write: seq_of(write[0])):
            self.history.add(*write)
        self._claimed, self._written = set(), []

    async def check(self):
        # How often a device must reconnect here depends on timing, which must not shift later choices.
        choices = self.random.getstate()
        for device in self.devices:
            await device.check(self.reconnect)
        for kind in CHANNELS.values():
            if kind.page:
                await asyncio.gather(*(self._check_pages(kind, *pair) for pair in kind.watched))
        self.random.setstate(choices)

    async def _check_pages(self, kind, viewer, channel):
        client, path = self.client(viewer), kind.page(channel.partition(":")[2])
        if self.state.refuses(viewer, channel):
            with pytest.raises(FeedlineError, match="block"):
                await client.request("GET", path)
            return

        limit, page, items = self.pick([7, 20, 100]), None, []
        while page is None or page["next"]:
            page = await client.request("GET", path, query={"limit": limit, "after": page and page["next"]})
            assert len(page["items"]) == limit or not page["next"], "a page is short"
            items += [(post["id"], post["body"], post["author"]["name"]) for post in page["items"]]
        assert items == self.state.page(viewer, channel), f"the pages of {viewer} on {channel} are wrong"
