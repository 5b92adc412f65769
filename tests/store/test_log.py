import sqlite3
import subprocess
import time
from contextlib import closing
from functools import partial

import pytest
from feedline.store import log, tables
from feedline.store.transaction import Transaction
from sqlalchemy import select

from ..support.requests import refusal
from ..support.site import until


async def rows(site, *columns):
    return await site.nodes[0].database.read(lambda connection: sorted(connection.execute(select(*columns))))


async def test_pruning_drops_old_events_their_sources_and_ended_relations(start_site):
    now = time.time()
    site = await start_site(clock=lambda: now, probe_seconds=3600)
    ann, database = site.client("ann"), site.nodes[0].database
    await database.write(partial(log.prune, before=2**62))
    start = (await database.read(log.read_head)).seq
    first = await ann.create_post("old", idempotency_key="k")
    for change, user in (ann.follow, "bob"), (ann.unfollow, "bob"), (ann.follow, "cy"), (ann.follow, "di"):
        await change(user)
    now += 100
    await ann.unfollow("cy")

    prune = partial(log.prune, before=int((now - 50) * 1e6), max_events=3)
    assert [await database.write(prune) for _ in range(4)] == [True, True, False, False]
    kept = [(start + 5,), (start + 6,)]
    assert await rows(site, tables.events.c.seq) == kept == await rows(site, tables.event_sources.c.seq)
    assert await rows(site, tables.relations.c.source) == [("user:cy",), ("user:di",)]
    assert await ann.post(first.id) == first
    assert (await ann.create_post("old", idempotency_key="k")).id != first.id


async def test_events_with_many_sources_are_pruned_a_few_at_a_time(site):
    database, sources = site.nodes[0].database, [f"follower:someone-{number}" for number in range(1_000)]

    def add(connection):
        transaction = Transaction(connection, 0)
        for _ in range(6):
            transaction.log("relations.changed", sources)
        transaction.finish()

    await database.write(add)
    left = [6_000]
    while await database.write(partial(log.prune, before=2**62)):
        left.append(len(await rows(site, tables.event_sources.c.seq)))
    assert len(left) > 2 and left[1] >= 4_000
    assert len(await rows(site, tables.event_sources.c.seq)) <= 1_000


async def test_a_node_prunes_all_but_the_head_by_itself(start_site):
    site = await start_site(retention_seconds=0.1)
    for _ in range(3):
        await site.client("ann").create_post("x")

    async def pruned():
        head = await site.nodes[0].database.read(log.read_head)
        return await rows(site, tables.events.c.seq) == [(head.seq,)]

    await until(pruned)


async def post_and_delete(site):
    backend = site.backend()
    await backend.create_post("kept-text")
    for key in "ab":
        await backend.create_post("secret " * 2_000, foreign_id="x", data="secret", idempotency_key=key)
    await backend.edit_post("ext:x", body="secret again")
    await backend.delete_post("ext:x")
    assert await refusal(backend.post("ext:x")) == (404, "not_found")


async def test_deleting_a_post_takes_its_text_out_of_the_log(site):
    await post_and_delete(site)
    stored = repr(await rows(site, *tables.events.c))
    assert "kept-text" in stored
    assert "secret" not in stored


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_deleted_text_leaves_the_files_of_a_running_server(site, tmp_path):
    def on_disk():
        # Closing one of these files in this process would drop SQLite's locks on it.
        return subprocess.check_output(["cat", *(tmp_path / "data").glob("feedline.db*")])

    # A backup that is under way delays the scrubbing, but no write.
    with closing(sqlite3.connect(tmp_path / "data" / "feedline.db")) as backup:
        backup.executescript("BEGIN; SELECT * FROM head")
        await post_and_delete(site)
        assert b"secret" in on_disk()

    await until(lambda: b"secret" not in on_disk())
    assert b"kept-text" in on_disk()
