import asyncio
import contextlib
import json
from functools import partial

from feedline.store import leases, tables
from sqlalchemy import select, update

from ..support.discussion import (
    comment,
    community,
    counted,
    counts_of,
    moderate,
    shown_counts,
    shows_scores,
    vote,
)
from ..support.metrics import measure
from ..support.requests import refusal, send
from ..support.site import until


@contextlib.asynccontextmanager
async def counting_stopped(site):
    """As when the node whose turn it is has frozen."""
    write = site.nodes[0].database.write
    await until(partial(write, partial(leases.hold, name="counts", holder="frozen", seconds=60)))
    yield
    await write(partial(leases.release, name="counts"))


async def tally(client, item, kind="post"):
    counts = await counts_of(client, item, kind)
    return counts["ups"], counts["downs"], counts["score"]


async def test_50_identical_votes_at_once_count_once_and_down_to_up_moves_the_score_by_2(site):
    ann, bobs = site.client("ann"), [site.client("bob"), site.client("bob")]
    post = (await ann.create_post("x")).id
    for kind, item in ("post", post), ("comment", await comment(ann, post)):
        for value, expected in (-1, (0, 1, -1)), (1, (1, 0, 1)), (0, (0, 0, 0)):
            answers = await asyncio.gather(*(vote(bobs[n % 2], item, value) for n in range(50)))
            assert answers == [answers[0] | {"id": item, "value": value}] * 50
            own = await bobs[0].request("GET", "/v1/votes", query={"ids": f"{item},1"})
            assert own == {"votes": {item: value, "1": 0}}
            await counted(site)
            assert await tally(ann, item, kind) == expected


async def test_scores_lag_while_counting_is_stopped_and_then_come_right(site):
    ann, viewer = site.client("ann"), await site.socket("bob")
    post = (await ann.create_post("x")).id
    await viewer.subscribe(f"counts:{post}")

    async with counting_stopped(site):
        await asyncio.gather(*(vote(site.client(f"voter{n}"), post, 1 if n else -1) for n in range(6)))
        await vote(ann, post)

        async def lag_shows():
            return await measure(site.url, "feedline_score_lag_seconds") > 0.3

        await until(lag_shows)
        assert await tally(ann, post) == (0, 0, 0)
        assert (await ann.request("GET", "/v1/votes", query={"ids": post}))["votes"] == {post: 1}
    await shows_scores(viewer, f"counts:{post}", {post: 5})
    assert await tally(ann, post) == (6, 1, 5)


async def test_counted_after_tells_which_counts_include_a_vote(site):
    ann, bob, viewer = site.client("ann"), site.client("bob"), await site.socket("cy")
    post = (await ann.create_post("x")).id
    await viewer.subscribe(f"counts:{post}")

    async def passes(answer):
        def later():
            held = shown_counts(viewer.messages).get(post)
            return held and held["version"] > answer["counted_after"] and held

        return (await viewer.wait_for(later))["score"]

    async with counting_stopped(site):
        first = await vote(ann, post)
        assert (await counts_of(ann, post))["version"] <= first["counted_after"]
    assert await passes(first) == 1
    assert await vote(ann, post) == first, "a retry must not make its client add the vote again"

    # These cancel out, and each voter must still learn that the counts have caught up.
    async with counting_stopped(site):
        await vote(ann, post, 0)
        second = await vote(bob, post)
        assert (await counts_of(ann, post))["version"] <= second["counted_after"]
    assert await passes(second) == 1


async def test_counts_that_change_while_a_post_is_removed_are_sent_when_it_is_back(site):
    ann, viewer = site.client("ann"), await site.socket("bob")
    post = (await ann.create_post("x")).id
    await viewer.subscribe(f"counts:{post}")
    async with counting_stopped(site):
        await vote(ann, post)
        await moderate(site, "post", post, "removed")
    await counted(site)
    await moderate(site, "post", post, "live")
    await shows_scores(viewer, f"counts:{post}", {post: 1})


async def test_counters_have_64_bits(site):
    ann, big = site.client("ann"), 2**62
    post = (await ann.create_post("x")).id
    reply = await comment(ann, post)
    await counted(site)
    for table in tables.posts, tables.comments:
        await site.nodes[0].database.write(lambda c, t=table: c.execute(update(t).values(ups=big, downs=2)))

    viewers = [await site.socket("bob", codec=codec) for codec in ("json", "msgpack")]
    for viewer in viewers:
        await viewer.subscribe(f"thread:{post}")
    await asyncio.gather(vote(ann, post), vote(ann, reply))
    for viewer in viewers:
        await shows_scores(viewer, f"thread:{post}", {post: big - 1, reply: big - 1})
    assert await tally(ann, post) == await tally(ann, reply, "comment") == (big + 1, 2, big - 1)

    lower = await ann.create_post("y")
    first = await ann.posts_by("ann", sort="top", limit=1)
    second = await ann.posts_by("ann", sort="top", limit=1, after=first.next)
    assert [each.id for each in first.items + second.items] == [post, lower.id]


async def test_discarding_takes_back_all_of_one_users_votes(site, monkeypatch):
    monkeypatch.setattr("feedline.content.votes._DISCARDS_A_STEP", 2)
    ann, cheat, viewer = site.client("ann"), site.client("cheat"), await site.socket("bob")
    post = (await ann.create_post("x")).id
    items = [post, *[await comment(ann, post) for _ in range(4)]]
    await viewer.subscribe(channel := f"thread:{post}")
    await asyncio.gather(vote(ann, post), *map(partial(vote, cheat), items, [1, 1, -1, -1, 0]))
    await shows_scores(viewer, channel, dict(zip(items, [2, 1, -1, -1], strict=False)))

    assert await refusal(ann.request("DELETE", "/v1/users/cheat/votes")) == (403, "forbidden")
    for expected in 4, 0:
        assert await site.backend().request("DELETE", "/v1/users/cheat/votes") == {"discarded": expected}
    await shows_scores(viewer, channel, dict(zip(items, [1, 0, 0, 0], strict=False)))
    own = await cheat.request("GET", "/v1/votes", query={"ids": ",".join(items)})
    assert own["votes"] == dict.fromkeys(items, 0)


async def test_a_bad_vote_or_comment_is_refused_and_changes_nothing(site):
    ann, foe = site.client("ann"), site.client("foe")
    await community(site, "club", "ann", private=True)
    post, other, deleted, removed, held = [(await ann.create_post("x")).id for _ in range(5)]
    private, blocked = (await ann.create_post("x", community="club")).id, (await foe.create_post("x")).id
    hidden_posts = [deleted, removed, held, private, blocked]
    inside = {each: await comment(ann, each) for each in [post, other, *hidden_posts]}
    own = blank, struck, waiting = [await comment(ann, post) for _ in range(3)]
    hidden_comments = [*own, await comment(foe, post), *(inside[each] for each in hidden_posts)]
    await comment(ann, post, parent=blank)
    await ann.request("DELETE", f"/v1/comments/{blank}")
    await ann.delete_post(deleted)
    await foe.block("bob")
    for kind, one, another in ("post", removed, held), ("comment", struck, waiting):
        await moderate(site, kind, one, "removed")
        await moderate(site, kind, another, "held")
    await counted(site)

    def stored(connection):
        kept = tables.posts, tables.comments, tables.votes, tables.count_changes
        news = select(tables.events).where(tables.events.c.type != "note")
        return [set(connection.execute(query)) for query in (*map(select, kept), news)]

    before = await site.nodes[0].database.read(stored)
    unknown = ["1", "ext:none", "x"]
    ballots = [(item, 1, 404, "no post or comment") for item in [*unknown, *hidden_posts, *hidden_comments]]
    ballots += [(post, value, 400, "value") for value in (2, -2, 0.5, "1", True, None)]
    comments = [
        *((item, {}, 404, "no post") for item in [*unknown, *hidden_posts, inside[post]]),
        *((post, {"parent_id": item}, 404, "no comment") for item in [*unknown, "", post, *hidden_comments]),
        (post, {"parent_id": inside[other]}, 400, "another post"),
        (post, {"body": " \n"}, 400, "body"),
        (post, {"body": "\0"}, 400, "NUL"),
        (post, {"foreign_id": "mine"}, 403, "backend"),
    ]
    cases = [
        *(("PUT", f"/v1/votes/{item}", {"value": value}, *rest) for item, value, *rest in ballots),
        *(
            ("POST", f"/v1/posts/{item}/comments", {"body": "x"} | more, *rest)
            for item, more, *rest in comments
        ),
        ("PUT", f"/v1/votes/{post}", {}, 400, "value"),
        ("PATCH", f"/v1/comments/{inside[post]}", {"body": "x"}, 403, "author"),
        ("DELETE", f"/v1/comments/{inside[post]}", {}, 403, "author"),
        ("PUT", f"/v1/comments/{struck}/status", {"status": "live"}, 403, "backend"),
        ("PUT", f"/v1/posts/{removed}/status", {"status": "live"}, 403, "backend"),
    ]
    for method, path, body, status, cause in cases:
        answer = await send(site.url, method, path, json.dumps(body), site.token("bob"))
        assert answer.status == status and cause in answer.json["error"]["message"], (path, body, answer)

    socket, reader = await site.socket("bob"), await site.socket("bob", can="read")
    for item, value, _, cause in ballots:
        assert cause in (await socket.command("vote", target=item, value=value))["error"]["message"]
    assert (await reader.command("vote", target=post, value=1))["error"]["code"] == "forbidden"
    assert await site.nodes[0].database.read(stored) == before
