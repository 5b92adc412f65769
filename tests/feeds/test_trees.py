import asyncio
import random

import pytest
from feedline.content import ranks

from ..support.site import until

ORDERS = {
    "best": lambda c: (-ranks.best(0, c["counts"]["ups"], c["counts"]["downs"]), -int(c["id"])),
    "top": lambda c: (-c["counts"]["score"], -int(c["id"])),
    "new": lambda c: -int(c["id"]),
    "old": lambda c: int(c["id"]),
}


async def grow(site, post, count, chance):
    writer, ids = site.client("writer"), []
    while len(ids) < count:
        parents = [chance.choice([None, *ids[:3], *ids[-3:]]) for _ in range(10)]
        bodies = [{"body": "x", "parent_id": parent} for parent in parents]
        made = await asyncio.gather(
            *(writer.request("POST", f"/v1/posts/{post}/comments", b) for b in bodies)
        )
        ids += [comment["id"] for comment in made]
    return ids


async def stir(voters, ids, chance):
    """Votes at random, and waits until the votes are counted."""
    ballots = [
        (voter, target, chance.choice([1, 1, -1])) for voter in voters for target in chance.sample(ids, 10)
    ]
    await asyncio.gather(
        *(v.request("PUT", f"/v1/votes/{item}", {"value": value}) for v, item, value in ballots)
    )
    last = await voters[0].create_post("marker")
    await voters[0].request("PUT", f"/v1/votes/{last.id}", {"value": 1})

    async def counted():
        return (await voters[0].post(last.id)).counts.ups

    await until(counted)


async def walk(clients, post, query, between=None):
    """Follows every `next` and `more`, and returns the replies to each parent in the order that they came."""
    replies, cursors, sizes = {}, [None], []

    def take(trees):
        for tree in trees:
            sizes[-1] += 1
            replies.setdefault(tree["parent_id"], []).append(tree)
            take(tree["replies"])
            if tree["more"]:
                cursors.append(tree["more"]["after"])

    while cursors:
        client = clients[len(sizes) % len(clients)]
        page = await client.request(
            "GET", f"/v1/posts/{post}/comments", query=query | {"after": cursors.pop()}
        )
        sizes.append(0)
        take(page["items"])
        cursors += [page["next"]] if page["next"] else []
        if between and len(sizes) in (1, 3):
            await between()
    assert sizes[0] == max(sizes) == query["limit"]
    return replies


@pytest.mark.parametrize("sort", ORDERS)
async def test_every_comment_is_reached_once_in_the_first_pages_order_while_votes_land(site, sort):
    chance = random.Random(sort)
    post = (await site.client("ann").create_post("thread")).id
    ids = await grow(site, post, 120, chance)
    voters = [site.client(f"voter{n}") for n in range(6)]
    await stir(voters, ids, chance)
    before = [await voters[0].request("GET", f"/v1/comments/{comment}") for comment in ids]

    query = {"sort": sort, "limit": 15, "depth": 3}
    replies = await walk(voters[:2], post, query, between=lambda: stir(voters, ids, chance))
    expected = {}
    for comment in sorted(before, key=ORDERS[sort]):
        expected.setdefault(comment["parent_id"], []).append(comment["id"])
    assert {parent: [each["id"] for each in own] for parent, own in replies.items()} == expected


async def test_a_writer_sees_their_new_comment_on_the_first_page_and_only_there(site):
    ann, bob = site.client("ann"), site.client("bob")
    post = (await ann.create_post("thread")).id
    path = f"/v1/posts/{post}/comments"
    ids = [(await ann.request("POST", path, {"body": "early"}))["id"] for _ in range(12)]
    own = await bob.request("POST", path, {"body": "mine", "parent_id": ids[0]})

    page = await bob.request("GET", path, query={"limit": 5})
    assert page["items"][0]["replies"][0]["id"] == own["id"]
    assert "mine" not in str(await site.client("cy").request("GET", path, query={"limit": 5}))
    replies = await walk([bob], post, {"limit": 5})
    assert sorted(each["id"] for trees in replies.values() for each in trees) == [*ids, own["id"]]
