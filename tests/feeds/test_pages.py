import asyncio
import random
import time

import pytest

from ..support.requests import listed, refusal


@pytest.mark.parametrize("path", ["/v1/home", "/v1/users/u0/posts"])
async def test_scrolling_back_skips_and_repeats_nothing_while_posts_come_and_go(site, path):
    chance, reader = random.Random(1), site.client("u0")
    # More sources than a page has items, and some far busier than others.
    authors = {f"u{n}": site.client(f"u{n}") for n in range(10)}
    await asyncio.gather(*(reader.follow(name) for name in list(authors)[1:-1]))
    writers = chance.choices(list(authors.values()), [10, 5, *[1] * 8], k=70)
    posts = await asyncio.gather(*(writer.create_post("old") for writer in writers))
    shown = list(authors)[:-1] if path == "/v1/home" else ["u0"]
    due = sorted((p for p in posts if p.author.id in shown), key=lambda post: post.created_at, reverse=True)

    after = None
    while due:
        page = await reader.request("GET", path, query={"limit": 4, "after": after})
        assert [item["id"] for item in page["items"]] == [post.id for post in due[:4]]
        after, last, due = page["next"], due[:4][-1], due[4:]
        assert bool(after) == bool(due)

        # The post that the cursor names goes too.
        gone = [last, due.pop(chance.randrange(len(due)))] if due else []
        await asyncio.gather(
            reader.create_post("new"), *(authors[p.author.id].delete_post(p.id) for p in gone)
        )


async def test_backdated_posts_take_their_place(site):
    ann = site.backend("ann")
    now = await ann.create_post("now")
    times = ["2020-06-01T00:00:00Z", "1970-01-01T00:00:00Z", "2021-01-01T00:00:00Z", "2020-06-01T00:00:00Z"]
    ids = [(await ann.create_post("old", created_at=each)).id for each in times]

    for path in "/v1/home", "/v1/users/ann/posts":
        assert await listed(ann, path, limit=1) == [now.id, ids[2], ids[3], ids[0], ids[1]]


async def test_a_clock_that_steps_back_keeps_the_order(start_site):
    now = time.time()
    site = await start_site(clock=lambda: now)
    ann, posts = site.client("ann"), []
    for step in 0, 0, -2, -3_600, 1, 7_200:
        now += step
        posts.insert(0, await site.client("ann").create_post("x"))

    assert [post async for post in ann.home(limit=2)] == posts
    assert sorted({post.created_at for post in posts}, reverse=True) == [post.created_at for post in posts]


async def test_a_cursor_is_good_only_for_its_own_list(site):
    ann = site.client("ann")
    await asyncio.gather(ann.create_post("a"), ann.create_post("b"))
    cursor = (await ann.home(limit=1)).next

    assert len((await site.client("ann").home(after=cursor)).items) == 1
    for call in [
        site.client("bob").home(after=cursor),
        ann.posts_by("ann", after=cursor),
        ann.request("GET", "/v1/blocks", query={"after": cursor}),
        ann.home(after=cursor[:-1]),
        ann.home(after=cursor + "A"),
        ann.home(after=cursor.swapcase()),
    ]:
        assert await refusal(call) == (400, "invalid_cursor")


@pytest.mark.parametrize("sort", ["new", "hot"])
async def test_a_post_that_leads_many_sources_crowds_no_other_out_of_a_home(site, sort):
    ann, tags = site.client("ann"), [f"tag{n}" for n in range(8)]
    await asyncio.gather(*(ann.follow(tag, kind="tag") for tag in tags), *map(ann.follow, "abcd"))
    ids = []
    for author in "abcdab":
        ids[:0] = [(await site.client(author).create_post("Tagged", tags=tags[: len(ids) * 4 % 12])).id]
        ids[:0] = [(await site.client(author).create_post("Plain")).id]
    ids[:0] = [(await site.client("stranger").create_post("Everywhere", tags=tags)).id]
    for limit in 1, 2, 3:
        assert await listed(ann, "/v1/home", limit=limit, sort=sort) == ids


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_home_of_many_sources_keeps_up_with_posts_and_follows(site):
    ann, authors = site.client("ann"), [f"u{n}" for n in range(20)]
    await asyncio.gather(*map(ann.follow, authors))
    posts = [await site.client(author).create_post("Hi") for author in [*authors, *authors[:3], "late"]]

    async def check(hidden):
        due = [post.id for post in reversed(posts) if post.author.id not in hidden]
        assert await listed(ann, "/v1/home", limit=2) == due

    await check(["late"])
    # Its newest post was too old for this source to be read at all.
    posts.append(await site.client("u3").create_post("Back"))
    await check(["late"])
    await asyncio.gather(ann.follow("late"), ann.mute("u1"), ann.unfollow("u2"))
    await check(["u1", "u2"])
