import base64

import pytest
import standardwebhooks
from aiohttp import web
from feedline.fanout import purges
from feedline.protocol.errors import SetupError
from feedline.store import readers

from ..content.media.support import stored
from ..support.discussion import moderate
from ..support.site import until

SECRET = "whsec_" + base64.b64encode(b"a secret for webhooks in tests").decode()


@pytest.mark.parametrize("deployment", ["sqlite", "cluster"])
async def test_a_removal_names_its_pages_in_a_signed_call_that_is_retried(start_site, aiohttp_server):
    calls, statuses = [], [500]

    async def receive(request):
        message = standardwebhooks.Webhook(SECRET).verify(await request.read(), dict(request.headers))
        calls.append((request.headers["webhook-id"], message["data"]))
        return web.Response(status=statuses.pop() if statuses else 204)

    app = web.Application()
    app.router.add_post("/purge", receive)
    site = await start_site(
        purge_url=str((await aiohttp_server(app)).make_url("/purge")), webhook_secret=SECRET
    )
    await until(lambda: site.nodes[0].database.read(readers.position_of, "purges"))
    backend = site.backend()

    async def purged_after(method, path, body):
        calls.clear()
        await backend.request(method, path, body)
        await until(lambda: calls and not statuses)
        return calls[0][1]

    statuses.clear()
    assert await purged_after("PUT", "/v1/communities/news", {}) == {
        "paths": ["/v1/communities", "/v1/communities/news"],
        "everything": False,
    }
    post = await site.backend("a/b").create_post("x", community="news", foreign_id="f 1")
    comment = await backend.request("POST", f"/v1/posts/{post.id}/comments", {"body": "y"})
    names = post.id, "ext%3Af%201", "ext:f%201"
    thread = [f"/v1/posts/{name}{rest}" for name in names for rest in ("", "/comments")]
    removed = await purged_after("PUT", f"/v1/comments/{comment['id']}/status", {"status": "removed"})
    assert removed["paths"] == ["/v1/communities/news/comments", *thread]

    statuses.append(500)
    deleted = await purged_after("DELETE", f"/v1/posts/{post.id}", None)
    assert deleted["paths"] == [
        "/v1/communities/news/comments",
        "/v1/communities/news/posts",
        *thread,
        "/v1/users/a%2Fb/posts",
    ]
    await until(lambda: len(calls) == 2)
    assert calls[0] == calls[1]
    assert (await purged_after("PUT", "/v1/communities/news", {"private": True}))["everything"]


@pytest.mark.parametrize("deployment", ["sqlite", "postgres"])
async def test_a_removal_names_the_images_that_it_hides(start_site, aiohttp_raw_server, monkeypatch):
    calls = []

    async def receive(request):
        calls.append((await request.json())["data"])
        return web.Response(status=204)

    hook = await aiohttp_raw_server(receive)
    site = await start_site(purge_url=str(hook.make_url("/")), webhook_secret=SECRET)
    await until(lambda: site.nodes[0].database.read(readers.position_of, "purges"))

    async def purged_after(kind, item, status):
        calls.clear()
        await moderate(site, kind, item, status)
        [call] = await until(lambda: calls)
        return {path for path in call["paths"] if "/media/" in path}, call["everything"]

    ann = site.client("ann")
    of_post, of_comment, of_another = [await stored(site) for _ in range(3)]
    post, another = await ann.create_post(of_post), await ann.create_post(of_another)
    comment = await ann.request("POST", f"/v1/posts/{post.id}/comments", {"body": of_comment})
    assert await purged_after("comment", comment["id"], "removed") == ({of_comment}, False)
    await moderate(site, "comment", comment["id"], "live")
    assert await purged_after("post", post.id, "held") == ({of_post, of_comment}, False)
    monkeypatch.setattr(purges, "_MAX_IMAGES", 0)
    assert await purged_after("post", another.id, "removed") == (set(), True)


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_webhook_needs_a_secret(start_site):
    for secret in None, "short", "*" * 40:
        with pytest.raises(SetupError, match="FEEDLINE_WEBHOOK_SECRET"):
            await start_site(purge_url="http://127.0.0.1:9/", webhook_secret=secret)
