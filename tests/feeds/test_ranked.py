import asyncio
import random
import time
from datetime import UTC, datetime, timedelta

import pytest
from feedline.content import ranks

from ..support.discussion import community, counted, vote
from ..support.requests import listed, refusal
from .test_trees import stir


@pytest.mark.parametrize(
    "path, query",
    [
        ("/v1/communities/news/posts", {"sort": "hot"}),
        ("/v1/communities/news/posts", {"sort": "top", "period": "day"}),
        ("/v1/users/ann/posts", {"sort": "top"}),
        ("/v1/home", {"sort": "hot"}),
    ],
    ids=["hot", "top of the day", "top of a user", "hot home"],
)
async def test_500_posts_come_once_each_on_any_node_while_votes_reorder_them(site, path, query):
    chance, ann, readers = random.Random(1), site.client("ann"), [site.client("bob"), site.client("bob")]
    await site.backend().request("PUT", "/v1/communities/news", {})
    for source in "user/ann", "community/news":
        await readers[0].request("PUT", f"/v1/follows/{source}")
    ids = []
    for _ in range(10):
        ids += [
            post.id
            for post in await asyncio.gather(*(ann.create_post("x", community="news") for _ in range(50)))
        ]
    voters = [site.client(f"voter{n}") for n in range(10)]
    await stir(voters, ids, chance)

    async def scroll(between=None):
        seen, page = [], {"next": None}
        while not seen or page["next"]:
            page = await readers[len(seen) // 100 % 2].request(
                "GET", path, query=query | {"limit": 100, "after": page["next"]}
            )
            seen += page["items"]
            if between and len(seen) < 300:
                await between()
        return seen

    rank = ranks.hot if query["sort"] == "hot" else ranks.score
    calm = await scroll()
    places = [
        (rank(int(post["id"]), post["counts"]["ups"], post["counts"]["downs"]), post["id"]) for post in calm
    ]
    assert places == sorted(places, reverse=True)
    assert sorted(post["id"] for post in calm) == sorted(ids)

    stirred = await scroll(lambda: stir(voters, ids, chance))
    assert [post["id"] for post in stirred] == [post["id"] for post in calm]
    assert [post["id"] for post in await scroll()] != [post["id"] for post in calm]


async def test_hot_weighs_votes_against_age_and_top_keeps_to_its_period(site):
    await community(site, "news")
    voters, now = [site.client(f"voter{n}") for n in range(10)], datetime.now(UTC)
    # Hours of age, and the score. Ten times the score is worth twelve and a half hours.
    posts = {
        "a": (0, 1),
        "b": (12, 10),
        "c": (13, 9),
        "d": (25, 3),
        "e": (167, 4),
        "f": (169, 5),
        "g": (1, -10),
    }
    for body, (hours, score) in posts.items():
        created_at = now - timedelta(hours=hours)
        post = await site.backend("ann").create_post(body, community="news", created_at=created_at)
        await asyncio.gather(*(vote(voter, post.id, score // abs(score)) for voter in voters[: abs(score)]))
    await counted(site)

    for query, expected in {
        "sort=new": "agbcdef",
        "sort=hot": "bacgdef",
        "sort=top": "bcfedag",
        "sort=top&period=week": "bcedag",
        "sort=top&period=day": "bcag",
    }.items():
        for source in "communities/news", "users/ann":
            page = await voters[0].request("GET", f"/v1/{source}/posts?{query}")
            assert "".join(post["body"] for post in page["items"]) == expected, query


async def test_a_listing_goes_on_below_its_cached_top_and_its_cursors_age(start_site, monkeypatch):
    monkeypatch.setattr("feedline.feeds.pages._TOP_LENGTH", 5)
    days = [0]
    site = await start_site(clock=lambda: time.time() + days[0] * 24 * 3600)
    ann = site.client("ann")
    ids = [(await ann.create_post("x")).id for _ in range(12)]
    await vote(ann, ids[0])
    await counted(site)
    assert await listed(ann, "/v1/users/ann/posts", sort="top", limit=2) == [ids[0], *ids[:0:-1]]

    cursor = (await ann.posts_by("ann", sort="top", limit=2)).next
    assert await refusal(ann.posts_by("ann", sort="hot", after=cursor)) == (400, "invalid_cursor")
    days[0] = 2
    assert await refusal(ann.posts_by("ann", sort="top", after=cursor)) == (400, "invalid_cursor")
