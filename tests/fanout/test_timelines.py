"""Cached timelines, as pages show them and as Redis holds them."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from feedline.content import listings
from feedline.fanout.timelines import Timelines

from ..support.requests import listed

MONTH_SECONDS = 30 * 24 * 3600


async def post(site, author, count=1, **fields):
    """Returns the ids, newest first."""
    client, ids = site.backend(author), []
    for start in range(0, count, 100):
        made = await asyncio.gather(*(client.create_post("Hi", **fields) for _ in range(start, count)[:100]))
        ids += [each.id for each in made]
    return sorted(ids, key=int, reverse=True)


def pause_once(monkeypatch, owner, name, *, after, when=lambda *_: True):
    """Stops the next such call before or after its work. Returns two events: it has stopped, it may go."""
    stopped, go, original = asyncio.Event(), asyncio.Event(), getattr(owner, name)

    async def paused(*arguments, **options):
        if stopped.is_set() or not when(*arguments):
            return await original(*arguments, **options)
        result = await original(*arguments, **options) if after else None
        stopped.set()
        await go.wait()
        return result if after else await original(*arguments, **options)

    monkeypatch.setattr(owner, name, paused)
    return stopped, go


def pause_rebuild(monkeypatch, site):
    """After it has read SQL."""
    database = type(site.nodes[0].database)
    return pause_once(
        monkeypatch, database, "read", after=True, when=lambda _, query, *__: query is listings.pushed_to
    )


@pytest.fixture
async def first(site, inside):
    """Ann follows Bob, and has read his one post."""
    await site.client("ann").follow("bob")
    ids = await post(site, "bob")
    assert await inside.home("ann") == (ids, "miss")
    return ids


async def test_a_timeline_holds_only_ids_and_pages_come_from_it(site, inside, first):
    second = await post(site, "bob")
    await post(site, "stranger")
    assert await inside.home("ann") == (second + first, "hit")
    assert inside.ids("ann") == first + second

    # Only a page that is made from the timeline can show this.
    key = inside.key("ann")
    inside.plain.set(key, inside.plain.get(key)[:-8])
    assert await inside.home("ann") == (first, "hit")


async def test_those_who_never_read_get_none(site, inside, first):
    await site.client("idle").follow("bob")
    await post(site, "bob", 2)
    await inside.settle()
    assert len(inside.ids("ann")) == 3
    assert not inside.plain.exists(inside.key("idle"), inside.key("bob"))


async def test_it_expires_after_30_days_and_only_reading_renews_it(site, inside, first):
    key = inside.key("ann")
    assert inside.plain.ttl(key) == pytest.approx(MONTH_SECONDS, abs=60)
    inside.plain.expire(key, 1_000)
    await post(site, "bob")
    await inside.settle()
    assert 0 < inside.plain.ttl(key) <= 1_000
    await inside.home("ann")
    assert inside.plain.ttl(key) == pytest.approx(MONTH_SECONDS, abs=60)


async def test_it_keeps_the_newest_500_and_pages_go_on_past_it(site, inside, first):
    key, ids = inside.key("ann"), first
    inside.plain.expire(key, 1_000)
    for count in 520, 100, 100:
        ids = await post(site, "bob", count) + ids
        await inside.settle()
        kept = inside.ids("ann")[::-1]
        assert 500 <= len(kept) < 640 and kept == ids[: len(kept)]
        assert inside.plain.memory_usage(key) <= 16 * len(kept)
    assert 0 < inside.plain.ttl(key) <= 1_000
    assert await listed(site.client("ann"), "/v1/home", limit=100) == ids

    inside.plain.delete(key)
    assert await inside.home("ann") == (ids[:20], "miss")
    assert inside.ids("ann")[::-1] == ids[:500]
    assert await listed(site.client("ann"), "/v1/home", limit=100) == ids


async def test_a_rebuild_takes_the_newest_of_prolific_and_quiet_authors_alike(site, inside, monkeypatch):
    monkeypatch.setattr("feedline.fanout.timelines.LENGTH", 8)
    monkeypatch.setattr(listings, "_SAMPLE_POSTS", 2)
    ids = []
    for author, count in ("a", 9), ("b", 1), ("c", 3), ("d", 1), ("e", 5), ("f", 1), ("a", 1), ("g", 12):
        await site.client("ann").follow(author)
        ids = await post(site, author, count) + ids
        await inside.settle()
        inside.plain.delete(inside.key("ann"))
        assert await inside.home("ann", limit=100) == (ids, "miss")
        assert inside.ids("ann")[::-1] == ids[:8]


async def test_backdated_posts_take_their_place_even_if_they_crowd_out_newer_ones(site, inside, first):
    old = await post(site, "bob", created_at=datetime.now(UTC) - timedelta(days=1))
    assert await inside.home("ann") == (first + old, "hit")

    older = await post(site, "bob", 520, created_at=datetime.now(UTC) - timedelta(days=2))
    await inside.settle()
    assert first[0] not in inside.ids("ann")
    assert await listed(site.client("ann"), "/v1/home", limit=100) == first + old + older


@pytest.mark.parametrize("loss", ["timeline evicted", "lane's state evicted", "old generation"])
async def test_it_is_rebuilt(site, inside, first, loss):
    key = inside.key("ann")
    if loss == "old generation":
        inside.plain.set(key, b"long ago" + bytes(8))
    else:
        inside.plain.delete(key if loss == "timeline evicted" else inside.lanes.of("follower:ann").state)
    ids = await post(site, "bob") + first
    assert await inside.home("ann") == (ids, "miss")
    assert await inside.home("ann") == (ids, "hit")


async def test_a_follow_voids_it_and_so_does_an_unfollow(site, inside, first):
    earlier = await post(site, "cat")
    await site.client("ann").follow("cat")
    assert await inside.home("ann") == (earlier + first, "miss")
    await site.client("ann").unfollow("bob")
    assert await inside.home("ann") == (earlier, "miss")


async def test_a_celebrity_is_merged_in_and_a_demotion_voids_it(start_site, look_inside):
    site = await start_site(celebrity_threshold=2)
    inside = await look_inside(site)
    for follower, followed in ("ann", "bob"), ("ann", "star"), ("fan", "star"):
        await site.client(follower).follow(followed)
    await inside.home("ann")
    one, two, three = [await post(site, author) for author in ("bob", "star", "bob")]
    assert await inside.home("ann") == (three + two + one, "hit")
    assert inside.ids("ann") == one + three

    await site.client("fan").unfollow("star")
    four = await post(site, "star")
    assert await inside.home("ann") == (four + three + two + one, "miss")


@pytest.mark.parametrize("change", ["promotion", "demotion"])
async def test_a_change_of_standing_in_mid_page_hides_nothing(start_site, look_inside, monkeypatch, change):
    site = await start_site(celebrity_threshold=2)
    inside, ann, fan = await look_inside(site), site.client("ann"), site.client("fan")
    await ann.follow("star")
    if change == "demotion":
        await fan.follow("star")
        await inside.home("ann")
    (old,) = await post(site, "star")
    await inside.settle()

    # The timeline is rebuilt after a promotion, or was read before a demotion.
    stopped, go = pause_once(monkeypatch, Timelines, "read", after=change == "demotion")
    page = asyncio.ensure_future(ann.home())
    await stopped.wait()
    if change == "promotion":
        await fan.follow("star")
    else:
        await fan.unfollow("star")
        await post(site, "star")
        await site.client("fan", url=ann.url).posts_by("fan")
    go.set()
    assert old in [each.id for each in (await page).items]


async def test_posts_that_race_a_rebuild_are_kept(site, inside, first, monkeypatch):
    inside.plain.delete(inside.key("ann"))
    stopped, go = pause_rebuild(monkeypatch, site)
    page = asyncio.create_task(inside.home("ann"))
    await stopped.wait()
    later = await post(site, "bob", 3)
    await inside.settle()
    go.set()
    await page
    assert await inside.home("ann") == (later + first, "hit")


@pytest.mark.parametrize("race", ["follow", "flood"])
async def test_a_rebuild_that_was_overtaken_is_thrown_away(site, inside, first, monkeypatch, race):
    earlier = await post(site, "cat")
    inside.plain.delete(inside.key("ann"))
    stopped, go = pause_rebuild(monkeypatch, site)
    page = asyncio.create_task(inside.home("ann"))
    await stopped.wait()
    if race == "follow":
        await site.client("ann").follow("cat")
        await inside.home("ann")
    later = earlier if race == "follow" else await post(site, "bob", 520)
    await inside.settle()
    go.set()
    await page
    assert await listed(site.client("ann"), "/v1/home", limit=100) == later + first


async def test_a_reader_completes_a_rebuild_that_another_has_left(site, inside, first, monkeypatch):
    inside.plain.delete(inside.key("ann"))
    stopped, go = pause_rebuild(monkeypatch, site)
    page = asyncio.create_task(inside.home("ann"))
    await stopped.wait()
    assert await inside.home("ann") == (first, "miss")
    assert await inside.home("ann") == (first, "hit")
    go.set()
    await page


async def test_a_page_is_never_ahead_of_its_timeline(site, inside, first, relays_go):
    relays_go.clear()
    second = await post(site, "bob")
    page = await site.client("ann").home()
    assert inside.ids("ann") == first

    socket = await site.socket("ann")
    relays_go.set()
    await socket.subscribe("home", page.position)
    third = await post(site, "bob")
    events = await socket.take("home", 1)
    assert [each.id for each in page.items] == second + first
    assert [event["data"]["id"] for event in events] == third
