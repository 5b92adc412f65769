"""Clients that drop and resume, and the check of what they hold against the model."""

import asyncio
import contextlib

from feedline.clients import FeedlineError

from ..support.site import until
from .model import BACKEND, seq_of
from .nodes import claims_of
from .state import tally_of


class Watch:
    """One viewer's subscription to one channel, over any number of connections."""

    def __init__(self, history, viewer, channel):
        self.history, self.viewer, self.channel = history, viewer, channel
        self.stream = self._refused_since = None
        # For each item, the counts with the highest version. They outlast a rewind, as state does.
        self._counts, self._told_to_refresh = {}, False
        self.begin(history[0].position)

    def __str__(self):
        return f"{self.viewer} on {self.channel}"

    def begin(self, position):
        self.position = self._checked_through = position
        # Nothing that is yet to be checked was sent before this moment.
        self._checked_at = self.history.now
        # Each message, and the moment at which its subscription was asked for.
        self._held, self._held_counts = [], []

    def attach(self, stream, reply, asked_at):
        assert reply["position"] == self.position, f"{self} was started from elsewhere"
        # What it was last told on this stream, if its channel is one of `watchers`.
        self.watchers = None
        self.stream, self._read, self._asked_at = stream, stream.messages.index(reply) + 1, asked_at

    def read(self, share=1):
        """Takes in that share of what has arrived. The rest is lost if the connection now drops."""
        unread = self.stream.messages[self._read :] if self.stream else []
        for message in unread[: round(len(unread) * share)]:
            self._read += 1
            if message["type"] == "heartbeat":
                self.position = message.get("position", self.position)
            elif message.get("channel") != self.channel:
                continue
            elif message["type"] == "unsubscribed":
                self.refused(message["reason"], self._asked_at)
                break
            elif message["type"] == "watchers":
                assert "position" not in message
                self.watchers = message["data"]["count"]
            elif message["type"] == "counts":
                assert "position" not in message
                self._held_counts.append((message["data"], self._asked_at))
                self._count(message["data"]["id"], message["data"])
            else:
                self._held.append((message, self._asked_at))
                self.position = message["position"]
                self._told_to_refresh |= message["type"] == "refresh"
                if "counts" in message.get("data", ()):
                    self._count(message["data"]["id"], message["data"]["counts"])

    def _count(self, item, counts):
        self._counts[item] = max(counts, self._counts.get(item, counts), key=lambda each: each["version"])

    def refused(self, code, asked_at):
        self.stream, self._refused_since, self._code = None, asked_at, code

    def check_refusal(self):
        if self._refused_since is not None:
            states = [entry.state for entry in self.history[self._refused_since :]]
            codes = [state.refuses(self.viewer, self.channel) for state in states]
            assert self._code in codes, f"{self} was refused: {self._code}"
            self._refused_since = None

    def is_settled(self):
        """Whether it has got as far as the last event due, or has been ended."""
        self.read()
        if self.stream is None or self.history.state.refuses(self.viewer, self.channel):
            return self.stream is None
        return not self.history.due(self.viewer, self.channel, self.position)

    def check(self):
        history, viewer, channel = self.history, self.viewer, self.channel
        # A refresh too many costs a client one fetch, so only those that are due are looked for.
        due = history.due(viewer, channel, self._checked_through)
        positions = {entry.position for _, entry in due}
        order = [seq_of(self._checked_through), *(seq_of(message["position"]) for message, _ in self._held)]
        assert order == sorted(set(order)), f"{self} got events twice or out of order"

        held = {message["position"]: (message, asked_at) for message, asked_at in self._held}
        for position, (message, _) in held.items():
            assert position in positions or message["type"] == "refresh", f"{self} should not have {message}"

        for moment, entry in due:
            if entry.position in held:
                message, asked_at = held[entry.position]
                assert message == entry.message(channel), f"{self} got a wrong message"
                withheld = history.withheld(viewer, channel, entry.event, max(moment, asked_at))
                assert not all(withheld), f"{self} was replayed what is hidden or deleted: {message}"
            elif entry.seq <= seq_of(self.position):
                withheld = history.withheld(viewer, channel, entry.event, max(moment, self._checked_at))
                assert any(withheld), f"{self} missed {entry.message(channel)}"
        for counts, asked_at in self._held_counts:
            self._check_allowed(counts, asked_at)
        self.begin(self.position)

    def _check_allowed(self, counts, asked_at):
        history, (kind, _, key) = self.history, self.channel.partition(":")
        event = history.state.creation(counts["id"])._replace(item=None)
        assert history.state.post_at(key)["id"] == (event.post if kind == "thread" else counts["id"])
        moment = max((m for m, entry in enumerate(history) if entry.seq < counts["version"]), default=0)
        withheld = history.withheld(self.viewer, self.channel, event, max(moment, asked_at))
        assert not all(withheld), f"{self} was sent the counts of what is hidden: {counts}"

    async def check_counts(self, fetch_comments):
        """It comes to hold the true counts of all that it shows. Only a `refresh` lets it fetch any."""
        state, (kind, _, key) = self.history.state, self.channel.partition(":")
        if kind not in ("thread", "counts") or not state.shows(self.viewer, post := state.post_at(key)["id"]):
            return
        comments = [each["id"] for each in state.comments_on(post)] if kind == "thread" else []
        if comments and self._told_to_refresh:
            for comment in await fetch_comments(self.viewer, key):
                self._count(comment["id"], comment["counts"])
        self._told_to_refresh = False
        true = {item: state.tally(item) for item in (post, *comments) if state.shows(self.viewer, item)}

        def held():
            self.read()
            return {item: tally_of(counts) for item, counts in self._counts.items() if item in true}

        with contextlib.suppress(AssertionError):
            await until(lambda: held() == true)
        assert held() == true, f"{self} holds wrong counts"


class Ear(Watch):
    """A subscription to `notifications`. What it should hear is known only at rest, so bell.py checks it."""

    def begin(self, position):
        super().begin(position)
        self.since, self.heard = position, self._held

    def is_settled(self):
        return True

    def check(self):
        pass


class Device:
    """A viewer's watches. They share one socket, or have an event stream each."""

    def __init__(self, site, history, viewer, channels):
        self.site, self.history, self.viewer = site, history, viewer
        self.watches = [Watch(history, viewer, channel) for channel in channels]
        if viewer != BACKEND:
            self.ear = Ear(history, viewer, "notifications")
            self.watches.append(self.ear)
        self.streams, self.url, self.socket = [], None, None

    async def drop(self, share=1):
        self.socket = None
        for watch in self.watches:
            watch.read(share)
            watch.stream = None
        while self.streams:
            await self.streams.pop().drop()

    async def connect(self, transport, url):
        self.url = url
        if transport != "sse":
            claims = claims_of(self.viewer)
            self.socket = await self.site.socket(self.viewer, url=url, codec=transport, **claims)
            self.streams.append(self.socket)

        await asyncio.gather(*map(self._subscribe, self.watches))

    async def resubscribe(self, watch, share):
        """With a new token, on the same socket, whose other subscriptions must not notice."""
        watch.read(share)
        watch.stream = None
        token = self.site.token(self.viewer, **claims_of(self.viewer))
        assert (await self.socket.command("hello", token=token))["ok"]
        assert (await self.socket.command("unsubscribe", channel=watch.channel))["ok"]
        await self._subscribe(watch)

    async def _subscribe(self, watch):
        asked_at = self.history.now
        if not (stream := self.socket):
            try:
                stream = await self.site.event_stream(
                    self.viewer, watch.channel, watch.position, url=self.url, **claims_of(self.viewer)
                )
            except FeedlineError as error:
                return watch.refused(error.code, asked_at)
            self.streams.append(stream)
            reply = stream.messages[0]
        else:
            reply = await stream.command("subscribe", channel=watch.channel, since=watch.position)

        if reply["ok"]:
            watch.attach(stream, reply, asked_at)
        else:
            watch.refused(reply["error"]["code"], asked_at)

    def is_missing_out(self):
        refuses = self.history.state.refuses
        return any(not (watch.stream or refuses(self.viewer, watch.channel)) for watch in self.watches)

    async def check(self, reconnect):
        """Call it when no write is under way, and the last on each channel is a sentinel."""
        while True:
            for watch in self.watches:
                try:
                    await until(watch.is_settled)
                except AssertionError as error:
                    raise AssertionError(f"{watch} stopped at {watch.position}") from error
                watch.check_refusal()
                watch.check()
            if not self.is_missing_out():
                return
            await reconnect(self)
