"""Every socket command and kind of channel, in both codecs; event streams; the client's subscriptions."""

import asyncio
import itertools
from contextlib import aclosing
from typing import get_args

import aiohttp
import msgspec
from feedline.protocol.messages import Command
from feedline.protocol.names import Kind

from .timing import require_all

_CODECS = {"json": msgspec.json, "msgpack": msgspec.msgpack}
_EVENTS = 8
_PATIENCE_SECONDS = 60


class _Socket:
    def __init__(self, socket, codec, ops):
        self._socket, self._codec, self._ops, self._unread = socket, _CODECS[codec], ops, []
        self.close = socket.close

    async def ask(self, op, **fields):
        self._ops.add(op)
        kind = aiohttp.WSMsgType.TEXT if self._codec is msgspec.json else aiohttp.WSMsgType.BINARY
        await self._socket.send_frame(self._codec.encode({"op": op, **fields}), kind)
        return await self.next("reply")

    async def next(self, kind):
        """The first of that type that has not been taken."""
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while not (found := next((each for each in self._unread if each["type"] == kind), None)):
                self._unread += self._codec.decode((await self._socket.receive()).data)
        self._unread.remove(found)
        return found


def _accepted(reply, _):
    return reply["ok"]


async def _channels(site):
    """For each: whose token, the channel, a write that it is told of, and the type of what it is told."""
    star, writer, author = site.user("star"), site.user("writer"), site.user("user0")
    thread, viral, voters = await site.id_of("thread"), await site.id_of("viral"), itertools.count()
    pushed = (await site.user("reader2").following("reader2", limit=100)).items
    ordinary = site.user(max((u for u in pushed if u.followers < 10_000), key=lambda u: u.followers).id)

    def post():
        return author.create_post("Live", community="place0", tags=["tag0"])

    def comment():
        return writer.create_comment(thread, "Live")

    return {
        "home, the star": ("reader2", "home", lambda: star.create_post("Live"), "post.created"),
        "home, pushed": ("reader2", "home", lambda: ordinary.create_post("Live"), "post.created"),
        "home, many blocks": ("picky", "home", lambda: star.create_post("Live"), "post.created"),
        "home, most follows": ("avid", "home", post, "post.created"),
        "user": ("reader2", "user:user0", post, "post.created"),
        "community": ("reader2", "community:place0", post, "post.created"),
        "tag": ("reader2", "tag:tag0", post, "post.created"),
        "all": ("backend", "all", post, "post.created"),
        "notifications": ("user0", "notifications", comment, "notification.created"),
        "comments": ("reader2", "comments:place0", comment, "comment.created"),
        "thread": ("reader2", f"thread:{thread}", comment, "comment.created"),
        "app": ("backend", "app:news", lambda: site.backend.publish("app:news", {"id": 1}), "message"),
        "counts": (
            "reader2",
            f"counts:{viral}",
            lambda: site.user(f"c{next(voters)}").vote(viral, 1),
            "counts",
        ),
        "watchers": ("reader2", f"watchers:thread:{thread}", None, "watchers"),
        "ops": ("backend", "ops", None, "stats"),
    }


async def sockets(site):
    time, ops, channels = site.time, set(), await _channels(site)
    require_all("kinds of channel", get_args(Kind), [name.partition(",")[0] for name in channels])

    def token(user):
        return site.token(user, scope="backend ops" if user == "backend" else None)

    async def connect(codec, user):
        opened = await http.ws_connect(f"{site.url}/v1/stream", protocols=[f"feedline.{codec}"], compress=15)
        socket = _Socket(opened, codec, ops)
        return socket if (await socket.ask("hello", token=token(user)))["ok"] else None

    async with aiohttp.ClientSession() as http:
        for codec in _CODECS:
            opened = await time(
                f"GET /v1/stream and hello, {codec}",
                lambda n, codec=codec: connect(codec, f"reader{n}"),
                lambda socket, _: socket,
                needed=True,
            )
            await time(
                f"vote, {codec}", lambda s: s.ask("vote", target="ext:viral", value=1), _accepted, opened
            )
            await time(
                f"unsubscribe, {codec}",
                lambda socket: socket.ask("unsubscribe", channel="home"),
                _accepted,
                opened,
                before=lambda socket: socket.ask("subscribe", channel="home"),
            )
            await asyncio.gather(*(socket.close() for socket in opened))
            for name, (user, *channel) in channels.items():
                if time.wants(f"channel {name}"):
                    socket = await connect(codec, user)
                    await _channel(time, f"channel {name}: {{}}, {codec}", socket, *channel)
                    await socket.close()
        await _other_streams(site, http)
    if time.wants_all:
        require_all("commands", [each.__struct_config__.tag for each in get_args(Command)], ops)


async def _channel(time, name, socket, channel, write, kind):
    is_state = kind in ("counts", "watchers", "stats")

    def leave(_):
        return socket.ask("unsubscribe", channel=channel)

    async def subscribe(_):
        reply = await socket.ask("subscribe", channel=channel)
        if is_state:
            await socket.next(kind)
        return reply

    async def arrive(_):
        await write()
        return await socket.next(kind)

    async def resume(since):
        await socket.ask("subscribe", channel=channel, since=since)
        return [await socket.next(kind) for _ in live[-1:] if is_state] or [
            await socket.next(kind) for _ in live
        ]

    # State comes at its own pace, which is slow beside the rest.
    turns = range(3 if is_state else _EVENTS)
    replies = await time(name.format("subscribe"), subscribe, _accepted, turns, before=leave, needed=True)
    if write:
        live = await time(name.format("write to arrival"), arrive, lambda e, _: e["data"], turns, needed=True)
        await time(
            name.format("resume"),
            resume,
            lambda events, _: events == live[-len(events) :],
            [replies[-1]["position"]] * len(turns),
            before=leave,
        )


async def _other_streams(site, http):
    star, reader = site.user("star"), site.user("reader3")
    since, post = (await reader.home()).position, await star.create_post("Missed")

    async def by_events(_):
        headers = {"Authorization": f"Bearer {site.token('reader3')}", "Last-Event-ID": since}
        async with http.get(f"{site.url}/v1/events?channel=home", headers=headers) as stream:
            async for line in stream.content:
                if b"post.created" in line:
                    return msgspec.json.decode(line.removeprefix(b"data:"))["data"]["id"]

    async def by_client(_):
        async with aclosing(aiter(reader.subscribe("home", since=since))) as events:
            return (await anext(events)).id

    await site.time("GET /v1/events, resume", by_events, lambda id, _: id == post.id)
    await site.time("Client.subscribe, resume", by_client, lambda id, _: id == post.id)

    async def fetch(path):
        headers = {"Authorization": f"Bearer {site.backend.token}"}
        async with http.get(site.url + path, headers=headers, raise_for_status=True) as answer:
            return await answer.read()

    for path in "/", "/ops", "/openapi.json", "/metrics":
        await site.time(f"GET {path}", fetch, lambda body, _: body, [path] * 5)
