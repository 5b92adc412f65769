import asyncio
import random

import pytest
from feedline.content import ranks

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
