import asyncio
import base64

import pytest
import standardwebhooks
from aiohttp import web
from feedline.clients import Client, FeedlineError
from feedline.content import holds

from ..support.bell import excerpts, follow, rung, told
from ..support.discussion import comment, community, counted, counts_of, flat, moderate, thread, vote
from ..support.pages import View, new_post
from ..support.requests import refusal
from ..support.site import until

SECRET = "whsec_" + base64.b64encode(b"a secret for webhooks in tests").decode()

on_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])
alone_and_in_a_cluster = pytest.mark.parametrize("deployment", ["sqlite", "cluster"])


class Gate:
    """Answers about each text when the test has said what to answer."""

    def __init__(self):
        self.calls, self.answers = [], {}

    async def receive(self, request):
        message = standardwebhooks.Webhook(SECRET).verify(await request.read(), dict(request.headers))
        text = message["data"]["body"]
        self.calls.append((request.headers["webhook-id"], message["type"], text))
        answer = await until(lambda: self.answers.get(text))
        return answer.pop(0) if isinstance(answer, list) else web.json_response(answer)

    async def rule(self, text, verdict="allow", **fields):
        self.answers[text] = {"verdict": verdict, **fields}

    def asked(self, text):
        return until(lambda: any(call[2] == text for call in self.calls))


@pytest.fixture
def gate():
    return Gate()


@pytest.fixture
async def site(start_site, aiohttp_server, gate):
    app = web.Application()
    app.router.add_post("/", gate.receive)
    return await start_site(gate_url=str((await aiohttp_server(app)).make_url("/")), webhook_secret=SECRET)


async def held(client, what="posts"):
    return [each["body"] for each in (await client.request("GET", f"/v1/held/{what}"))["items"]]


def reaches(site, path, status):
    async def has_it():
        return (await site.backend().request("GET", path))["status"] == status

    return until(has_it)


@alone_and_in_a_cluster
async def test_a_post_is_held_until_its_verdict_and_again_when_edited(site, gate):
    ann, bob, backend = site.client("ann"), site.client("bob"), site.backend()
    view = View(site, "bob", "/v1/tags/t/posts", "tag:t", lambda: new_post(backend, tags=["t"]))
    await view.check(ann.create_post("first", tags=["t"], idempotency_key="k"))
    post = await ann.create_post("first", tags=["t"], idempotency_key="k")
    path = f"/v1/posts/{post.id}"
    assert post.status == (await ann.request("GET", path))["status"] == "held"
    assert [await held(each) for each in (ann, bob, backend)] == [["first"], [], ["first"]]
    with pytest.raises(FeedlineError, match="not_found"):
        await bob.request("GET", path)

    await view.check(gate.rule("first", labels=["music"]), "post.created")
    assert (await bob.request("GET", path))["labels"] == ["music"]
    await view.check(ann.request("PATCH", path, {"body": "second"}), "post.deleted")

    # The verdict on earlier text does not release later text.
    await gate.asked("second")
    await ann.request("PATCH", path, {"body": "third"})
    await gate.rule("second")
    await gate.asked("third")
    assert await held(backend) == ["third"]
    await view.check(gate.rule("third"), "post.created")
    assert [each["body"] for each in (await bob.request("GET", f"{path}/revisions"))["items"]] == ["first"]

    await gate.rule("spam", "block")
    await view.check(ann.request("PATCH", path, {"body": "spam"}), "post.deleted")
    await reaches(site, path, "removed")


@alone_and_in_a_cluster
async def test_a_held_comment_is_in_no_tree_and_no_count(site, gate):
    ann, backend = site.client("ann"), site.backend()
    post = await new_post(backend)
    view = View(site, "bob", f"/v1/posts/{post}/comments", f"thread:{post}", lambda: comment(backend, post))
    await view.check(comment(ann, post, "first"))
    assert await held(backend, "comments") == ["first"]
    await counted(site)
    assert (await counts_of(ann, post))["comments"] == 1

    await view.check(gate.rule("first"), "comment.created")
    (own,) = [each for each in flat((await thread(ann, post))["items"]) if each["body"] == "first"]
    await view.check(ann.request("PATCH", f"/v1/comments/{own['id']}", {"body": "second"}), "comment.deleted")
    await view.check(gate.rule("second", labels=["rude"]), "comment.created")
    relabel = backend.request("PUT", f"/v1/comments/{own['id']}/status", {"status": "live", "labels": []})
    await view.check(relabel, "comment.updated")
    assert [call[1:] for call in gate.calls] == [("comment.held", "first"), ("comment.held", "second")]


@alone_and_in_a_cluster
async def test_a_gate_that_fails_is_asked_again_and_a_slow_answer_delays_no_other(site, gate, monkeypatch):
    monkeypatch.setattr("feedline.fanout.gate._FIRST_RETRY_SECONDS", 0.01)
    ann = site.client("ann")
    await ann.create_post("slow")
    await gate.asked("slow")
    failures = [web.Response(status=500), web.Response(status=204), web.json_response({"verdict": "yes"})]
    gate.answers["flaky"] = [*failures, web.json_response({"verdict": "allow"})]
    await reaches(site, f"/v1/posts/{(await ann.create_post('flaky')).id}", "live")
    retries = [call for call in gate.calls if call[2] == "flaky"]
    assert retries == retries[:1] * 4
    assert await held(ann) == ["slow"]
    await gate.rule("slow")


@alone_and_in_a_cluster
async def test_the_backend_rules_on_the_text_that_it_read_and_its_ruling_stands(site, gate):
    ann, backend = site.client("ann"), site.backend()
    await asyncio.gather(gate.rule("first", "later"), gate.rule("second", "later"), gate.rule("third"))
    post = (await ann.create_post("first")).id
    path = f"/v1/posts/{post}"
    await gate.asked("first")
    edited = await ann.request("PATCH", path, {"body": "second"})
    await gate.asked("second")
    with pytest.raises(FeedlineError, match="edited since"):
        await backend.request("PUT", f"{path}/status", {"status": "live", "edited_at": None})
    await backend.request("PUT", f"{path}/status", {"status": "live", "edited_at": edited["edited_at"]})

    await moderate(site, "post", post, "held")
    await ann.request("PATCH", path, {"body": "not for the gate"})
    await reaches(site, f"/v1/posts/{(await ann.create_post('third')).id}", "live")
    assert [call[2] for call in gate.calls] == ["first", "second", "third"]
    assert await held(backend) == ["not for the gate"]


async def live_post(site, gate, **fields):
    await gate.rule("post")
    post = (await site.client("ann").create_post("post", **fields)).id
    await reaches(site, f"/v1/posts/{post}", "live")
    return post


def answered(site, waiting):
    """Waits until the gate has no more than so many items to be asked about."""

    def is_so(connection):
        return len(holds.due(connection, holds.UNTIL_POST_IS_LIVE - 1, [], 10)) == waiting

    return until(lambda: site.nodes[0].database.read(is_so))


@alone_and_in_a_cluster
async def test_no_comment_is_missed_while_an_edit_of_its_post_waits(site, gate):
    ann, backend = site.client("ann"), site.backend()
    await community(site, "news")
    post, start = await live_post(site, gate, community="news"), (await ann.home()).position
    await comment(backend, post, "before")
    await rung(site)
    await comment(site.client("bob"), post, "during")
    await ann.edit_post(post, body="edit")
    await gate.rule("during")
    await answered(site, waiting=1)

    socket = await site.socket("ann")
    for channel in "comments:news", "notifications":
        await socket.subscribe(channel, start)
    await socket.take("comments:news", 1)
    assert excerpts(await socket.take("notifications", 1)) == ["before"]
    await gate.rule("edit")
    heard = await socket.take("comments:news", 4)
    assert [each["data"]["body"] for each in heard if each["type"] != "refresh"] == ["before", "during"]
    assert excerpts(await socket.take("notifications", 2)) == ["before", "during"]

    await ann.edit_post(post, body="for a moderator")
    await moderate(site, "post", post, "held")
    await comment(backend, await new_post(backend, community="news"), "sentinel")
    late = await site.socket("eve")
    await late.subscribe("comments:news", start)
    await late.wait_for(lambda: "sentinel" in str(late.messages))
    assert [each["type"] for each in late.on("comments:news")].count("comment.created") == 1
    await gate.rule("for a moderator")


@on_sqlite
async def test_a_write_to_what_waits_for_the_verdict_on_an_edit_is_retried(site, gate, caplog):
    ann, bob, backend = site.client("ann"), site.client("bob"), site.backend()
    post = await live_post(site, gate)
    await asyncio.gather(gate.rule("remark"), gate.rule("unsure", "later"), gate.rule("thanks"))
    remark, unsure = await bob.create_comment(post, "remark"), await comment(bob, post, "unsure")
    await answered(site, waiting=0)
    await ann.block("eve")
    await ann.edit_post(post, body="edit")
    for write in (
        vote(bob, post),
        vote(bob, remark.id),
        comment(bob, post),
        bob.edit_comment(remark.id, "other"),
        moderate(site, "comment", unsure, "live"),
    ):
        assert await refusal(write) == (503, "unavailable")
    eve, never_live = site.client("eve"), (await ann.create_post("new")).id
    for write in vote(eve, post), comment(eve, post), vote(bob, never_live), vote(bob, unsure):
        assert await refusal(write) == (404, "not_found")

    async with Client(site.url, site.token("bot")) as bot:
        reply = asyncio.create_task(bot.reply_once(remark, "thanks"))
        await until(lambda: "trying again" in caplog.text)
        await asyncio.gather(gate.rule("edit"), gate.rule("new"))
        assert (await reply).body == "thanks"

    await ann.edit_post(post, body="unsure")
    await answered(site, waiting=0)
    assert await refusal(comment(backend, post)) == (404, "not_found")


@on_sqlite
async def test_an_edit_keeps_a_moderators_labels_and_rings_no_bell(site, gate):
    await follow(site.client("bob"), "tag:early")
    await follow(site.client("eve"), "tag:late")
    post = await live_post(site, gate, tags=["early"])
    await site.backend().moderate_post(post, "live", labels=["nsfw"])
    await gate.rule("edit")
    await site.client("ann").edit_post(post, body="edit", tags=["early", "late"])
    await reaches(site, f"/v1/posts/{post}", "live")
    await rung(site)
    assert (await site.client("bob").post(post)).labels == ["nsfw"]
    assert (await told(site, "bob"), await told(site, "eve")) == (["edit"], [])
