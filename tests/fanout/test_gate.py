import asyncio
import base64

import pytest
import standardwebhooks
from aiohttp import web
from feedline.clients import FeedlineError

from ..support.discussion import comment, counted, counts_of, flat, moderate, thread
from ..support.pages import View, new_post
from ..support.site import until

SECRET = "whsec_" + base64.b64encode(b"a secret for webhooks in tests").decode()

pytestmark = pytest.mark.parametrize("deployment", ["sqlite", "cluster"])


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
