import asyncio
import resource

import pytest

from ...support.discussion import comment, community, counted, moderate, thread, vote
from ...support.metrics import measure
from ...support.requests import send


@pytest.fixture
async def site(start_site):
    return await start_site(public=True, edge_seconds=7)


async def test_shared_pages_can_be_cached_hold_nothing_personal_and_show_a_removal_at_once(site):
    ann, bob = site.client("ann"), site.client("bob")
    await community(site, "news")
    post = (await ann.create_post("offence", community="news")).id
    reply = await comment(ann, post, "offence")
    await asyncio.gather(vote(bob, post), vote(bob, reply))
    await counted(site)
    of_comments = [f"/v1/posts/{post}/comments", "/v1/communities/news/comments"]
    of_posts = [f"/v1/posts/{post}", "/v1/users/ann/posts"]
    of_posts += [f"/v1/communities/news/posts?sort={sort}" for sort in ("new", "hot", "top")]

    tags = {}
    for path in of_comments + of_posts:
        shared, voters = [await send(site.url, "GET", path, token=t) for t in (None, site.token("bob"))]
        assert shared.headers["Cache-Control"] == "public, max-age=0, s-maxage=7"
        assert voters.headers["Cache-Control"] == "private, no-cache"
        assert shared.json | {"position": ""} == voters.json | {"position": ""}
        assert b"offence" in shared.content and b"bob" not in shared.content
        tags[path] = shared.headers["ETag"]

        # The log moves on, but this page has not changed. With two nodes, each is asked.
        await site.backend().publish("app:elsewhere", {})
        for held in tags[path], f'"other", {tags[path]}':
            again = await send(site.url, "GET", path, headers={"If-None-Match": held})
            assert (again.status, again.content, again.headers["ETag"]) == (304, b"", tags[path])
            assert again.headers["Cache-Control"] == shared.headers["Cache-Control"]
            assert all("Authorization" in each.headers["Vary"] for each in (shared, voters, again))

    for kind, item, paths in ("comment", reply, of_comments), ("post", post, of_comments + of_posts):
        await moderate(site, kind, item, "removed")
        for path in paths:
            for url in site.urls:
                answer = await send(url, "GET", path, headers={"If-None-Match": tags[path]})
                assert answer.status in (200, 404) and b"offence" not in answer.content, path
        await moderate(site, kind, item, "live")

    home = await send(site.url, "GET", "/v1/home", token=site.token("ann"))
    assert "public" not in home.headers.get("Cache-Control", "")


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_1000_requests_at_once_for_a_cold_page_build_it_once(start_site):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4_096), hard))
    site = await start_site(public=True, max_lag_seconds=60)
    ann = site.client("ann")
    await community(site, "news")
    post = (await ann.create_post("x", community="news")).id
    reply = await comment(ann, post)
    await counted(site)

    reader = site.client()
    for cache, fetch, item in [
        ("threads", lambda: thread(reader, post), reply),
        ("listings", lambda: reader.request("GET", "/v1/communities/news/posts?sort=hot"), post),
    ]:
        before = await measure(site.url, "feedline_snapshot_builds_total", cache=cache)
        pages = await asyncio.gather(*(fetch() for _ in range(1_000)))
        assert {each["id"] for page in pages for each in page["items"]} == {item}
        assert await measure(site.url, "feedline_snapshot_builds_total", cache=cache) == before + 1


async def test_a_page_is_sent_again_if_its_stream_would_begin_with_a_refresh_or_a_reset(site):
    ann, token = site.client("ann"), site.token("bob")
    await community(site, "news")
    post = (await ann.create_post("x", community="news")).id
    await comment(ann, post)
    await counted(site)

    async def delete_a_thread():
        other = (await ann.create_post("y", community="news")).id
        await comment(ann, other)
        await ann.delete_post(other)

    async def status_with(path, tag):
        return (await send(site.url, "GET", path, token=token, headers={"If-None-Match": tag})).status

    for path, change in [
        ("/v1/users/ann/posts", lambda: site.client("eve").block("bob")),
        ("/v1/communities/news/comments", delete_a_thread),
    ]:
        tag = (await send(site.url, "GET", path, token=token)).headers["ETag"]
        await site.backend().publish("app:elsewhere", {})
        assert await status_with(path, tag) == 304
        for position in "00000000.1", "nonsense":
            assert await status_with(path, f'{tag.partition("@")[0]}@{position}"') == 200
        await change()
        assert await status_with(path, tag) == 200


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_head_is_get_without_a_body_except_for_streams(site):
    for path in "/healthz", "/readyz", "/v1/users/ann/posts", "/v1/posts/1":
        got, head = [await send(site.url, method, path) for method in ("GET", "HEAD")]
        assert (head.status, head.headers["Content-Type"]) == (got.status, got.headers["Content-Type"])
    for path in "/v1/stream", "/v1/events?channel=user:ann":
        assert (await send(site.url, "HEAD", path)).status == 405
