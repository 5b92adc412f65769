import asyncio

import pytest
from feedline.store import log
from feedline.store.tables import events
from sqlalchemy import select

from ..support.discussion import comment, counted, moderate, thread, vote
from ..support.questions import accept, ask, reputation
from ..support.requests import refusal

sqlite_only = pytest.mark.parametrize("deployment", ["sqlite"])


async def order(client, post, **query):
    return [each["id"] for each in (await thread(client, post, **query))["items"]]


async def test_an_accepted_answer_leads_best_and_viewers_see_it_come_and_go(site):
    ann, bob, cy = map(site.client, ("ann", "bob", "cy"))
    post = await ask(ann)
    plain, liked = await comment(bob, post), await comment(cy, post)
    await vote(ann, liked)
    await counted(site)
    assert await order(cy, post) == [liked, plain]
    socket = await site.socket("dee")
    await socket.subscribe(f"thread:{post}")

    for _ in range(2):
        shown = await accept(ann, post, plain)
        assert (shown["accepted_id"], shown["edited_at"]) == (plain, None)
    assert await order(cy, post) == [plain, liked]
    assert await order(cy, post, sort="top") == [liked, plain]
    await ann.request("DELETE", f"/v1/posts/{post}/accepted")
    assert await order(cy, post) == [liked, plain]
    await accept(ann, post, liked)
    await accept(ann, post, plain)

    told = select(*log.EVENT_COLUMNS).where(events.c.type == "answer.accepted").order_by(events.c.seq)
    rows = await site.nodes[0].database.read(lambda connection: connection.execute(told).all())
    assert [(str(e.item), e.sources, e.data) for e in map(log.event_of, rows)] == [
        (each, [], b"{}") for each in (plain, liked, plain)
    ]

    await bob.request("DELETE", f"/v1/comments/{plain}")
    assert (await cy.post(post)).accepted_id is None
    assert (await reputation(cy, "bob"), await reputation(cy, "cy")) == (0, 10)

    def updates():
        return [m["data"]["accepted_id"] for m in socket.on(f"thread:{post}") if m["type"] == "post.updated"]

    await socket.wait_for(lambda: len(updates()) == 5)
    assert updates() == [plain, None, liked, plain, None]


@sqlite_only
async def test_only_the_asker_accepts_and_only_a_live_answer_to_that_question(site):
    ann, bob = site.client("ann"), site.client("bob")
    post, other, text = await ask(ann), await ask(ann), (await ann.create_post("no question")).id
    answer, held, gone = [await comment(bob, post) for _ in range(3)]
    hidden = await comment(site.client("foe"), post)
    await moderate(site, "comment", held, "held")
    await bob.request("DELETE", f"/v1/comments/{gone}")
    await ann.request("PUT", "/v1/blocks/foe")

    assert await refusal(accept(bob, post, answer)) == (403, "forbidden")
    assert await refusal(ann.request("PUT", f"/v1/posts/{post}/accepted", {})) == (400, "invalid_request")
    for question, wrong, status in [
        (text, await comment(bob, text), 400),
        (other, answer, 400),
        (post, await comment(bob, post, parent=answer), 400),
        *((post, each, 404) for each in (held, gone, hidden, post, "1", "")),
        (answer, answer, 404),
    ]:
        assert (await refusal(accept(ann, question, wrong)))[0] == status
    assert (await ann.post(post)).accepted_id is None
    assert (await accept(site.backend(), post, answer))["accepted_id"] == answer


@sqlite_only
async def test_an_accepted_answer_that_is_removed_leads_again_once_restored(site):
    ann, bob = site.client("ann"), site.client("bob")
    post = await ask(ann)
    first, second = await comment(bob, post), await comment(bob, post)
    await comment(bob, post, parent=first)
    await accept(ann, post, first)
    await moderate(site, "comment", first, "removed")
    assert await order(ann, post) == [second, first]
    await moderate(site, "comment", first, "live")
    assert await order(ann, post) == [first, second]


@sqlite_only
async def test_paging_gives_each_answer_once_however_acceptance_changes(site):
    ann, bob, cy = map(site.client, ("ann", "bob", "cy"))
    post = await ask(ann)
    own = await comment(cy, post)
    ids = [*sorted(await asyncio.gather(*(comment(bob, post) for _ in range(4))), reverse=True), own]

    for first in None, ids[0], ids[2], own:
        for later in None, ids[0], ids[3]:
            for reader, limit in (ann, 1), (ann, 2), (cy, 1), (cy, 3):
                await accept(ann, post, first)
                page = await thread(reader, post, limit=limit)
                await accept(ann, post, later)
                seen = [each["id"] for each in page["items"]]
                while page["next"]:
                    page = await thread(reader, post, limit=limit, after=page["next"])
                    seen += [each["id"] for each in page["items"]]

                expected = sorted(ids, key=lambda each: each != first)
                # A writer's new comment is shown early, and behind an accepted answer if both fit.
                if reader is cy and own not in expected[:limit]:
                    expected.remove(own)
                    expected.insert(bool(first) and limit > 1, own)
                assert seen == expected
