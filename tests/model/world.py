"""A site and its model, moved forward together in rounds of concurrent actions."""

import asyncio
import contextlib
import itertools
import random

from feedline.protocol.position import Position

from ..support.discussion import community, counted, flat, thread
from ..support.requests import refusal
from .devices import Device, claims_of
from .model import BACKEND, CHANNELS, COMMUNITIES, THREADS, USERS, History, listing, seq_of
from .state import Event, State, row_of, tree_of


class Skip(Exception):
    """The action has nothing to act on, or another action of this round has claimed it."""


class World:
    @classmethod
    async def open(cls, site, seed):
        state = State()
        for name in COMMUNITIES:
            await community(site, name)
        for reference, author, name in zip(THREADS, USERS, [COMMUNITIES[0], None], strict=False):
            content = {"body": "thread 0", "foreign_id": reference.removeprefix("ext:"), "community": name}
            post = await site.backend(author).request("POST", "/v1/posts", content)
            state.posts[post["id"]] = post

        witnesses = {user: await site.socket(user, **claims_of(user)) for user in [*USERS, BACKEND]}
        for user, socket in witnesses.items():
            start = await socket.subscribe("all" if user == BACKEND else "home")
        world = cls(site, seed, witnesses, History(start, state))
        await asyncio.gather(*map(world.reconnect, world.devices))
        return world

    def __init__(self, site, seed, witnesses, history):
        self.site, self.history, self.random = site, history, random.Random(seed)
        self._witnesses = witnesses
        self._clients = {
            user: [site.client(user, url=url, **claims_of(user)) for url in site.urls] for user in witnesses
        }
        self._serial = itertools.count()
        self._claimed, self._relied_on, self._written = set(), set(), []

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
        if not (self._claimed | self._relied_on).isdisjoint(things):
            raise Skip
        self._claimed.update(things)

    def rely_on(self, *things):
        """Any number of a round's actions may, as long as none changes them."""
        if not self._claimed.isdisjoint(things):
            raise Skip
        self._relied_on.update(things)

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

    async def write(self, request, event, change=lambda state, answer: None, witness=BACKEND, then=None):
        """Makes a request, and records the event that `event` makes of the answer.

        An answer does not tell where in a race its write landed, so a steady subscriber is asked. `event`
        is None if nobody is told, and `then` is an event that follows it at once.
        """
        socket = self._witnesses[witness]
        seen = len(socket.messages)
        answer = await request
        if event is None:
            self._written.append((self.history[-1].position, Event("untold"), lambda s: change(s, answer)))
            return
        event = event(answer)

        def find():
            for message in socket.messages[seen:]:
                alike = (message["type"], message.get("data")) == (event.type, event.data)
                # One refresh looks like another, and one of an earlier round may only now arrive.
                if alike and seq_of(message["position"]) > self.history[-1].seq:
                    return message["position"]

        position = answer["position"] if event.type == "message" else await socket.wait_for(find)
        self._written.append((position, event, lambda state: change(state, answer)))
        if then:
            at = Position.parse(position)
            self._written.append((str(at._replace(seq=at.seq + 1)), then, lambda state: None))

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
        self._claimed, self._relied_on, self._written = set(), set(), []

    async def check(self):
        # How often a device must reconnect here depends on timing, which must not shift later choices.
        choices = self.random.getstate()
        await counted(self.site)
        for device in self.devices:
            await device.check(self.reconnect)
            for watch in device.watches:
                await watch.check_counts(self._comments_of)
        for kind in CHANNELS.values():
            if kind.page:
                await asyncio.gather(*(self._check_pages(kind, *pair) for pair in kind.watched))
        self.random.setstate(choices)

    async def _trees(self, viewer, reference):
        return (await thread(self.client(viewer), reference, sort="new", limit=500, depth=50))["items"]

    async def _comments_of(self, viewer, reference):
        return flat(await self._trees(viewer, reference))

    async def _check_pages(self, kind, viewer, channel):
        state, key = self.state, channel.partition(":")[2]
        client, path, code = self.client(viewer), kind.page(key), state.refuses(viewer, channel)
        post = state.post_at(key) if channel.startswith("thread:") else None
        if post and post["status"] != "live" and (post["status"], post["author"]["id"]) != ("held", viewer):
            code = "not_found"
        if code:
            assert (await refusal(client.request("GET", path)))[1] == code
            return
        if post:
            trees = tree_of(await self._trees(viewer, key))
            assert trees == state.tree(viewer, post["id"]), f"the trees of {viewer} on {channel} are wrong"
            return

        async def rows(**query):
            limit, page, items = self.pick([7, 20, 100]), None, []
            while page is None or page["next"]:
                paging = {"limit": limit, "after": page and page["next"]}
                page = await client.request("GET", path, query=query | paging)
                assert len(page["items"]) == limit or not page["next"], "a page is short"
                items += map(row_of, page["items"])
            return items

        expected = listing(state, viewer, channel)
        assert await rows() == expected, f"the pages of {viewer} on {channel} are wrong"
        if channel == "home":
            assert sorted(await rows(sort="hot")) == sorted(expected), f"the hot home of {viewer} is wrong"
        elif channel.startswith("community:"):
            by_score = sorted(expected, key=lambda row: row[3][1] - row[3][0])
            assert await rows(sort="top") == by_score, f"the top of {viewer} on {channel} is wrong"
