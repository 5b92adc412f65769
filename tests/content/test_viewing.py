import asyncio
import time
from datetime import UTC, datetime
from ipaddress import ip_network

import aiohttp
import pytest
from feedline.content import viewing
from feedline.content.items import Actor, Origin
from feedline.content.posts import Creation, create
from feedline.fanout import pings
from feedline.protocol.models import NewPost
from feedline.server.node import open_node
from feedline.server.settings import Settings
from feedline.server.stores import open_store
from feedline.sessions.access.settings import AccessSettings
from feedline.store.database import Unavailable
from feedline.store.tables import events
from feedline.store.tables.viewing import view_days, view_records
from feedline.store.writer import one_by_one
from sqlalchemy import select

from ..support.archive import export_records, import_records
from ..support.discussion import community, counted, counts_of, moderate, shown_counts
from ..support.jobs import run_job
from ..support.requests import refusal, send
from ..support.site import SECRET
from .archive.support import post as archived_post

MINUTE, DAY = 60, 86_400
on_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])
on_both = pytest.mark.parametrize("deployment", ["sqlite", "cluster"])


class Clock:
    """It starts at the next noon, so no test meets a midnight by chance."""

    def __init__(self):
        self.now = (time.time() // DAY + 1.5) * DAY

    def __call__(self):
        return self.now

    @property
    def date(self):
        return datetime.fromtimestamp(self.now, UTC).date().isoformat()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def small_steps(monkeypatch):
    for module in "content.viewing", "content.recount":
        monkeypatch.setattr(f"feedline.{module}.STEP_ROWS", 3)


async def ping(client, post, **body):
    return (await client.request("POST", f"/v1/posts/{post}/views", body))["qualifies"]


async def shown(site, post):
    """The display count, once all pings are in it."""
    await asyncio.gather(*(node.pings.flush() for node in site.nodes))
    await counted(site)
    return (await counts_of(site.backend(), post))["views"]


async def recount(site):
    await run_job(site.nodes[0], "views")


def figures(client, post, **query):
    return client.request("GET", f"/v1/posts/{post}/views", query=query)


def rows(site, query):
    return site.nodes[0].database.read(lambda connection: connection.execute(query).all())


def day(date, views, viewers, dropped=0, final=True):
    return {"day": date, "views": views, "viewers": viewers, "dropped": dropped, "final": final}


async def test_a_viewer_counts_once_in_15_minutes_on_any_node_and_across_midnight(start_site, clock):
    site = await start_site(clock)
    post, bobs = (await site.client("ann").create_post("x")).id, [site.client("bob"), site.client("bob")]
    clock.now += DAY / 2 - 5 * MINUTE
    for minutes, views in (0, 1), (1, 1), (13, 1), (1.1, 2), (14, 2):
        clock.now += minutes * MINUTE
        assert all(await asyncio.gather(*(ping(bobs[n % 2], post) for n in range(6))))
        assert await shown(site, post) == views


@on_both
async def test_a_flood_of_pings_makes_a_few_writes_that_stream_and_an_exact_recount(start_site, clock):
    site = await start_site(clock)
    ann, watcher = site.client("ann"), await site.socket("eve")
    post = (await ann.create_post("x")).id
    await watcher.subscribe(f"counts:{post}")
    viewers = [site.client(f"v{n % 101}") for n in range(150)]

    began = time.monotonic()
    for _ in range(4):
        await asyncio.gather(*(ping(viewer, post) for viewer in viewers))
    await watcher.wait_for(lambda: shown_counts(watcher.messages).get(post, {}).get("views") == 101)
    writes = await rows(site, select(events.c.seq).filter_by(type="counts"))
    # However slow the machine, a node writes once for each second that began.
    assert 1 <= len(writes) <= len(site.nodes) * (time.monotonic() - began + 2)

    await recount(site)
    assert await figures(ann, post) == {"views": 101, "days": [day(clock.date, 101, 101, final=False)]}


@on_sqlite
async def test_a_video_counts_after_30_seconds_or_at_its_end_and_once_a_playback(start_site, clock):
    site = await start_site(clock)
    ann, bob = site.client("ann"), site.client("bob")

    async def video(**details):
        content = {"kind": "video", "media": [{"url": "https://example.com/v.mp4", **details}]}
        return (await ann.request("POST", "/v1/posts", content))["id"]

    long, short, unknown = await video(duration_seconds=7200), await video(duration_seconds=12), await video()
    for post, enough in (long, 30), (short, 12), (unknown, 30):
        assert not await ping(bob, post) and not await ping(bob, post, seconds=enough - 0.5)
        assert await shown(site, post) == 0
        assert await ping(bob, post, seconds=enough)
        assert await shown(site, post) == 1

    clock.now += 20 * MINUTE
    await ping(bob, long, seconds=30 + 20 * MINUTE)
    assert await shown(site, long) == 1
    await ping(bob, long, seconds=30)
    assert await shown(site, long) == 2
    await ping(bob, long, seconds=1e308)
    assert await shown(site, long) == 2


@on_sqlite
async def test_the_window_and_the_time_to_watch_are_settings(start_site, clock):
    site = await start_site(clock, view_window_seconds=10, video_view_seconds=3)
    ann = site.client("ann")
    post = (await ann.create_post("x", kind="video")).id
    for views in 1, 2:
        assert not await ping(ann, post, seconds=2) and await ping(ann, post, seconds=3)
        assert await shown(site, post) == views
        clock.now += 11


@on_sqlite
async def test_the_signed_out_count_by_an_address_that_is_not_stored(start_site):
    site = await start_site(public=True)
    post = (await site.client("ann").create_post("x")).id
    for address in "127.0.0.2", "127.0.0.3", "127.0.0.2":
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(local_addr=(address, 0))) as session:
            assert (await session.post(f"{site.url}/v1/posts/{post}/views")).status == 202
    assert await shown(site, post) == 2
    assert "127.0" not in str(await rows(site, select(view_records)))
    assert (await send(site.url, "GET", f"/v1/posts/{post}/views")).status == 401


@on_sqlite
async def test_behind_a_trusted_proxy_an_ipv6_customer_is_one_viewer(start_site):
    site = await start_site(public=True, access=AccessSettings(trusted_proxy=(ip_network("127.0.0.1"),)))
    post = (await site.client("ann").create_post("x")).id
    for claimed in "2001:db8::1", "2001:db8::ffff:2", "2001:db8:0:1::1", "192.0.2.1", "::ffff:192.0.2.1":
        await send(site.url, "POST", f"/v1/posts/{post}/views", headers={"X-Forwarded-For": claimed})
    assert await shown(site, post) == 3


@on_sqlite
async def test_who_may_ping_and_read(site):
    await community(site, "club", "ann", private=True)
    ann, bob = site.client("ann"), site.client("bob")
    private = (await ann.create_post("x", community="club")).id
    held, removed, live = [(await ann.create_post("x")).id for _ in range(3)]
    await moderate(site, "post", held, "held")
    await moderate(site, "post", removed, "removed")
    await ann.block("eve")

    for client, post in *((bob, each) for each in (private, held, removed, "1")), (site.client("eve"), live):
        assert await refusal(ping(client, post)) == await refusal(figures(client, post)) == (404, "not_found")
    assert not await ping(ann, held)
    assert await refusal(ping(site.client(), live)) == (401, "unauthorized")
    assert await refusal(ping(bob, live, seconds=-1)) == (400, "invalid_request")
    assert await refusal(figures(bob, live)) == (403, "forbidden")
    assert await refusal(figures(ann, live, before="soon")) == (400, "invalid_request")
    assert await figures(ann, live) == await figures(site.backend(), live) == {"views": 0, "days": []}
    assert [await shown(site, post) for post in (private, held, removed, live)] == [0] * 4


@on_both
async def test_the_recount_drops_implausible_viewers_once_and_records_expire(start_site, clock, small_steps):
    site = await start_site(clock, max_daily_views=5, max_daily_views_of_post=3, view_retention_days=2)
    ann = site.client("ann")
    posts = [(await ann.create_post("x")).id for _ in range(6)]
    hot, first = posts[0], clock.date
    rounds = [
        [("crawler", post) for post in posts]
        + [("reader", post) for post in posts[:5]]
        + [(f"v{n}", hot) for n in range(7)]
        + [("loop", hot), ("fan", hot)],
        *[[("loop", hot), ("fan", hot)]] * 2,
        [("loop", hot)],
    ]
    for visits in rounds:
        await asyncio.gather(*(ping(site.client(user), post) for user, post in visits))
        await shown(site, hot)
        clock.now += 16 * MINUTE
    clock.now += DAY
    await ping(site.client("loop"), hot)
    assert await shown(site, hot) == 17

    async def state():
        tables = [sorted(await rows(site, select(table))) for table in (view_records, view_days)]
        return [await shown(site, post) for post in posts], await counts_of(ann, hot), tables

    await recount(site)
    once, days = await state(), [day(clock.date, 1, 1, final=False), day(first, 11, 9, 5)]
    assert once[0] == [12, 1, 1, 1, 1, 0]
    assert await figures(ann, hot) == {"views": 12, "days": days}
    assert await figures(ann, hot, before=clock.date) == {"views": 12, "days": days[1:]}
    assert (await figures(ann, posts[5]))["days"] == [day(first, 0, 0, 1)]
    await recount(site)
    assert await state() == once

    days[0]["final"] = True
    for records_left in 1, 0:
        clock.now += 2 * DAY
        await recount(site)
        assert len(await rows(site, select(view_records))) == records_left
        assert (await figures(ann, hot), await shown(site, hot)) == ({"views": 12, "days": days}, 12)


@on_both
async def test_deleting_a_post_and_erasing_a_viewer(start_site, clock, small_steps):
    site = await start_site(clock)
    ann, bob, first = site.client("ann"), site.client("bob"), clock.date
    kept, doomed = [(await ann.create_post("x")).id for _ in range(2)]
    for seconds in 0, DAY, 16 * MINUTE, 16 * MINUTE, 16 * MINUTE:
        clock.now += seconds
        await asyncio.gather(ping(bob, kept), ping(bob, doomed))
        await shown(site, kept)
    await recount(site)

    await ping(site.client("late"), doomed)
    await ann.delete_post(doomed)
    assert await shown(site, kept) == 5
    for table in view_records, view_days:
        assert set(await rows(site, select(table.c.post))) == {(int(kept),)}

    while await site.nodes[0].writer.submit(one_by_one(viewing.forget_user), "bob"):
        pass
    await recount(site)
    assert await rows(site, select(view_records)) == []
    assert (await figures(ann, kept), await shown(site, kept)) == (
        {"views": 1, "days": [day(first, 1, 1)]},
        1,
    )


@on_sqlite
async def test_erasing_one_viewer_leaves_the_others_figure(start_site, clock):
    site = await start_site(clock)
    ann = site.client("ann")
    post = (await ann.create_post("x")).id
    await asyncio.gather(ping(ann, post), ping(site.client("bob"), post))
    await shown(site, post)
    await recount(site)
    await site.nodes[0].writer.submit(one_by_one(viewing.forget_user), "bob")
    assert (await figures(ann, post))["days"]
    await recount(site)
    assert (await figures(ann, post))["views"] == await shown(site, post) == 1


@on_sqlite
async def test_pings_wait_out_an_outage_within_a_bound(site, monkeypatch):
    node, post = site.nodes[0], (await site.client("ann").create_post("x")).id

    async def down(work):
        raise Unavailable("down")

    with monkeypatch.context() as patch:
        patch.setattr(pings, "_MAX_WAITING", 2)
        patch.setattr(node.database, "write", down)
        for user in "a", "b", "a":
            await ping(site.client(user), post)
        assert await refusal(ping(site.client("c"), post)) == (503, "unavailable")
        with pytest.raises(Unavailable):
            await node.pings.flush()
    assert await shown(site, post) == 2


async def test_a_node_that_stops_writes_the_pings_that_it_holds(tmp_path):
    settings = Settings(data_dir=tmp_path, secret=SECRET)
    async with open_node(settings) as node:
        creation = Creation.checked(Actor("ann"), NewPost(body="x"), Origin())
        event = await node.writer.submit(create, creation)
        node.pings.take(await node.threads.post("ann", str(event.item)), "bob", "", 0)
    async with open_store(settings) as database:
        assert (
            await database.read(lambda connection: connection.scalar(select(view_records.c.viewer)))
            == "user:bob"
        )


@on_both
async def test_an_imported_count_stays_and_figures_are_exported(start_site, clock):
    site = await start_site(clock, max_daily_views_of_post=1)
    old = {"type": "views", "post_id": "p", **day("2020-02-29", 40, 30, 2)}
    await import_records(site, [archived_post("p", views=1_000), old])
    for user in "bob", "loop", "loop":
        await ping(site.client(user), "ext:p")
        await shown(site, "ext:p")
        clock.now += 16 * MINUTE
    await recount(site)

    assert await shown(site, "ext:p") == 1_001
    days = [day(clock.date, 1, 1, 2, final=False), day("2020-02-29", 40, 30, 2)]
    assert await figures(site.client("ada"), "ext:p") == {"views": 41, "days": days}
    exported = [each for each in await export_records(site) if each["type"] == "views"]
    assert [{"final": True} | each | {"post_id": "p"} for each in exported] == [old, old | days[0]]
