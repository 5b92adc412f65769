"""Each way to hide a post or a comment, against each place where it could show.

Every place first shows it, so that none passes for being empty.
"""

import io
import json
from contextlib import suppress

import pytest
from feedline.clients import FeedlineError
from feedline.protocol.position import Position

from ...support.bell import follow, rung
from ...support.discussion import comment, community, counted, moderate, vote
from ...support.requests import send
from ...support.site import until

# Ann writes the item, and Bob is the reader.
HIDINGS = {
    "the author blocks": lambda site, *_: site.client("ann").request("PUT", "/v1/blocks/bob"),
    "the reader blocks": lambda site, *_: site.client("bob").request("PUT", "/v1/blocks/ann"),
    "made private": lambda site, *_: community(site, "town", "ann", "cy", private=True),
    "expelled": lambda site, *_: site.backend().request("DELETE", "/v1/communities/town/members/bob"),
    "held": lambda site, kind, item: moderate(site, kind, item, "held"),
    "removed": lambda site, kind, item: moderate(site, kind, item, "removed"),
}
_BOTH = ["/v1/{kind}s/{item}", "/v1/{kind}s/{item}/revisions", "/v1/notifications"]
_COMMENTS = ["/v1/posts/{post}/comments", "/v1/communities/town/comments"]
PAGES = {
    # A post hides the comments on it too.
    "post": [
        *_BOTH,
        *_COMMENTS,
        "/v1/comments/{answer}",
        "/v1/home",
        "/v1/home?sort=hot",
        "/v1/users/ann/posts",
        "/v1/communities/town/posts",
        "/v1/communities/town/posts?sort=top",
        "/v1/tags/red/posts",
        "/v1/search?q=secret",
        "/v1/search/duplicates?title=secret",
    ],
    # Search shows the question that it answers.
    "comment": [*_BOTH, *_COMMENTS, "/v1/search?q=secret"],
}
_THREAD = ["thread:{post}", "comments:town", "notifications"]
CHANNELS = {
    "post": [*_THREAD, "home", "user:ann", "community:town", "tag:red", "counts:{post}"],
    "comment": _THREAD,
}


class Scene:
    """A question and its answer. Ann writes one of them, and that is the item."""

    async def write(self, site, kind):
        self.site, self.kind, self.bob = site, kind, site.client("bob")
        self.image = "/v1/media/" + await site.nodes[0].images.library.add(
            "ann", io.BytesIO(b"x"), "png", None
        )
        text = f"secret {self.image}"
        title, asker, answerer = (text, "ann", "cy") if kind == "post" else ("Why?", "bob", "ann")
        question = {"kind": "question", "title": title, "tags": ["red"], "community": "town"}
        self.post = (await site.client(asker).request("POST", "/v1/posts", question))["id"]
        self.answer = await comment(site.client(answerer), self.post, text)
        self.item = self.post if kind == "post" else self.answer
        await rung(site)
        await self.stir(f"{text} again", 1)

    async def stir(self, text, value):
        """Gives every channel something to carry, as far as the item's status allows."""
        backend = self.site.backend()
        await backend.request("PATCH", f"/v1/comments/{self.answer}", {"body": text})
        if self.kind == "post":
            await backend.request("PATCH", f"/v1/posts/{self.post}", {"body": text})
        with suppress(FeedlineError):
            await vote(backend, self.item, value)
        await counted(self.site)

    def shows(self, value):
        return "secret" in (text := json.dumps(value)) or self.image in text

    def tells(self, message):
        return self.shows(message) or (message["type"] == "counts" and message["data"]["id"] == self.item)

    async def pages_that_show(self):
        found = set()
        for path in PAGES[self.kind]:
            answer = await send(self.site.url, "GET", path.format(**vars(self)), token=self.bob.token)
            assert answer.status in (200, 403, 404)
            if self.shows(answer.json) or ("search" in path and answer.json["items"]):
                found.add(path)
        return found

    async def listen(self, since):
        """By channel and transport, the streams that were not refused."""
        streams = {}
        for pattern in CHANNELS[self.kind]:
            channel, socket = pattern.format(**vars(self)), await self.site.socket("bob")
            if (await socket.command("subscribe", channel=channel, since=since))["ok"]:
                streams[pattern, "socket"] = socket
            with suppress(FeedlineError):
                streams[pattern, "sse"] = await self.site.event_stream("bob", channel, since)
        return streams

    async def streams_that_tell(self, streams):
        """Of all that has been written. What they have brought so far is then forgotten."""
        head = Position.parse((await self.bob.home()).position).seq

        def is_complete(message):
            beat = message["type"] == "heartbeat" and message.get("position")
            return message["type"] == "unsubscribed" or (beat and Position.parse(beat).seq >= head)

        found = set()
        for name, stream in streams.items():
            await stream.wait_for(lambda stream=stream: any(map(is_complete, stream.messages)))
            found |= {name} if any(map(self.tells, stream.messages)) else set()
            stream.messages.clear()
        return found

    async def is_found(self):
        return (await self.bob.request("GET", "/v1/search", query={"q": "again"}))["items"]

    async def image_statuses(self):
        """With Bob's token, and with none."""
        url, tokens = self.site.url, (self.bob.token, None)
        return tuple([(await send(url, "GET", self.image, token=token)).status for token in tokens])

    async def unread(self):
        return (await self.bob.request("GET", "/v1/notifications/unread"))["unread"]


@pytest.mark.parametrize("deployment", ["sqlite"])
@pytest.mark.parametrize("kind", ["post", "comment"])
@pytest.mark.parametrize("hiding", HIDINGS)
async def test_what_is_hidden_shows_nowhere(start_site, hiding, kind):
    site, scene = await start_site(heartbeat_seconds=0.1), Scene()
    members = ["ann", "bob", "cy"] if hiding == "expelled" else []
    await community(site, "town", *members, private=bool(members))
    for source in "user:ann", "community:town", "tag:red":
        await follow(site.client("bob"), source)
    start = (await site.client("bob").home()).position
    await scene.write(site, kind)

    await until(scene.is_found)
    assert await scene.pages_that_show() == set(PAGES[kind])
    live = await scene.listen(start)
    assert len(await scene.streams_that_tell(live)) == 2 * len(CHANNELS[kind])
    assert await scene.unread() == 1
    assert await scene.image_statuses() == (200, 404 if members else 200)

    await HIDINGS[hiding](site, kind, scene.item)
    await scene.stir("a newer secret", -1)
    if hiding not in ("held", "removed"):
        await site.client("ann").create_post("another secret", community="town", tags=["red"])
    await rung(site)

    assert await scene.streams_that_tell(live) == set()
    assert await scene.streams_that_tell(await scene.listen(start)) == set()
    assert await scene.pages_that_show() == set()
    assert await scene.unread() == 0
    # A block binds only a request that says whose it is.
    assert await scene.image_statuses() == (404, 200 if "blocks" in hiding else 404)
