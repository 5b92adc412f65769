import asyncio
import itertools
import random
import time

import pytest
from feedline.content import comment_rows, ranks
from feedline.store import tables
from msgspec.structs import asdict, replace
from sqlalchemy import insert

from ..support.discussion import comment, counted, flat, moderate, shows_scores, thread
from ..support.pages import apply, live_items
from ..support.site import until

ORDERS = {
    "best": lambda c: (-ranks.best(0, c["counts"]["ups"], c["counts"]["downs"]), -int(c["id"])),
    "top": lambda c: (-c["counts"]["score"], -int(c["id"])),
    # The site's clock stands within one hour, so all votes weigh the same.
    "trending": lambda c: (-c["counts"]["score"], -int(c["id"])),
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
async def test_every_comment_is_reached_once_in_the_first_pages_order_while_votes_land(start_site, sort):
    offset = time.time() % 3600
    site = await start_site(clock=lambda: time.time() - offset)
    chance = random.Random(sort)
    post = (await site.client("ann").create_post("thread")).id
    ids = await grow(site, post, 120, chance)
    voters = [site.client(f"voter{n}") for n in range(6)]
    await stir(voters, ids, chance)
    before = [await voters[0].request("GET", f"/v1/comments/{comment}") for comment in ids]

    query = {"sort": sort, "limit": 15, "depth": 3}
    replies = await walk(voters[:2], post, query, between=lambda: stir(voters, ids, chance))
    expected = {}
    for each in sorted(before, key=ORDERS[sort]):
        expected.setdefault(each["parent_id"], []).append(each["id"])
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


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_thread_5000_deep_is_reached_whole(site):
    ann = site.client("ann")
    post = (await ann.create_post("thread")).id
    first = int(await comment(ann, post))

    def dig(connection):
        """As 5,000 commits would, one after another."""
        rows = list(comment_rows.load(connection, [first]).values())
        for number in range(1, 4_999):
            rows.append(replace(rows[-1], id=number, parent=rows[-1].id, path=rows[-1].path_of_replies()))
        connection.execute(insert(tables.comments), [asdict(row) for row in rows[1:]])
        return [str(row.id) for row in rows]

    ids = await site.nodes[0].database.write(dig)
    ids.append(await comment(ann, post, "the bottom", ids[-1]))
    assert [each["id"] for each in flat((await thread(ann, post))["items"])] == ids[:6]

    replies = await walk([ann], post, {"limit": 50, "depth": 50})
    assert [(parent, each["id"]) for parent, own in replies.items() for each in own] == list(
        itertools.pairwise([None, *ids])
    )
    assert replies[ids[-2]][0]["path"] == ids[:16]


async def test_a_hot_thread_is_served_from_an_old_outline_and_still_tells_the_truth(site, monkeypatch):
    url = site.url
    ann, bob, cy = (site.client(user, url=url) for user in ("ann", "bob", "cy"))
    post = (await ann.create_post("thread")).id
    root, struck, edited = [await comment(ann, post) for _ in range(3)]
    replies = [await comment(ann, post, parent=root) for _ in range(3)]
    await counted(site)
    await thread(cy, post, sort="new")
    await thread(cy, post, sort="new", limit=5)

    monkeypatch.setattr("feedline.feeds.snapshots._HOT_BELOW_SECONDS", 1)
    own = await comment(bob, post, "mine", root)
    await moderate(site, "comment", struck, "removed")
    await ann.request("PATCH", f"/v1/comments/{edited}", {"body": "edited"})
    old = await thread(cy, post, sort="new")
    assert [each["id"] for each in flat(old["items"])] == [edited, root, *replies[::-1]]
    assert old["items"][0]["body"] == "edited"

    tree = (await thread(bob, post, sort="new", limit=5))["items"][-1]
    assert ([each["id"] for each in tree["replies"]], tree["more"]["count"]) == ([own, replies[2]], 2)

    socket = await site.socket("cy")
    await socket.subscribe(f"thread:{post}", old["position"])
    await socket.wait_for(lambda: "comment.updated" in str(socket.messages))

    async def rebuilt():
        page = await thread(cy, post, sort="new")
        return own in str(page) and page

    await counted(site)
    await shows_scores(socket, f"thread:{post}", {root: 0})
    fresh = await until(rebuilt)
    assert apply(live_items(old), socket.on(f"thread:{post}"), "comment") == live_items(fresh)
