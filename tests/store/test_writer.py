import asyncio
import time

import pytest
from feedline.content import posts
from feedline.content.items import Actor, Origin
from feedline.protocol.errors import Refusal
from feedline.protocol.models import NewPost
from feedline.store import log, tables
from feedline.store.opening import open_database
from feedline.store.transaction import SERIAL_BITS
from feedline.store.writer import Writer, one_by_one
from sqlalchemy import insert, select, update
from sqlalchemy.exc import IntegrityError


@one_by_one
def add_user(transaction, user):
    if user == "refused":
        raise Refusal("forbidden", "no")
    event = transaction.log("note", [], user.encode())
    transaction.connection.execute(insert(tables.users).values(id=user))
    return event


async def column(database, column):
    return await database.read(lambda connection: sorted(connection.scalars(select(column))))


async def test_writes_that_arrive_together_share_a_commit(writer):
    events = await asyncio.gather(*(writer.submit(add_user, str(n)) for n in range(50)))
    assert [event.seq for event in events] == list(range(1, 51))
    assert len({event.tag for event in events}) == 1
    assert (await writer.submit(add_user, "later")).tag != events[0].tag


async def test_a_write_that_fails_leaves_no_trace_and_spares_its_group(database, writer):
    users = ["a", "b", "refused", "c", "a", "d"]
    results = await asyncio.gather(*(writer.submit(add_user, user) for user in users), return_exceptions=True)

    assert [type(result).__name__ for result in results if not isinstance(result, log.Event)] == [
        "Refusal",
        "IntegrityError",
    ]
    assert await column(database, tables.users.c.id) == ["a", "b", "c", "d"]
    assert await column(database, tables.events.c.seq) == [0, 1, 2, 3, 4]
    assert await database.read(log.read_head) == results[-1].position


async def test_a_caller_that_gives_up_does_not_stop_its_group(writer):
    abandoned, awaited = writer.submit(add_user, "a"), writer.submit(add_user, "b")
    abandoned.cancel()
    assert (await awaited).data == b"b"


async def test_positions_are_dense_across_writers(database, writer, place):
    second = await open_database(place)

    async def write(writer, name):
        return [(await writer.submit(add_user, f"{name}{n}")).seq for n in range(20)]

    ours, theirs = await asyncio.gather(
        write(writer, "a"), write(Writer(second, time.time, lambda head: None), "b")
    )
    await second.close()
    assert sorted(ours + theirs) == list(range(1, 41)) == (await column(database, tables.events.c.seq))[1:]


async def create(writer, count, created_at=None):
    creation = posts.Creation.checked(Actor("ann"), NewPost(body="x"), Origin(created_at=created_at))
    events = await asyncio.gather(*(writer.submit(posts.create, creation) for _ in range(count)))
    return [int(event.data.split(b'"')[3]) for event in events]


async def set_serial(database, serial):
    await database.write(lambda connection: connection.execute(update(tables.head).values(serial=serial)))


async def test_ids_keep_rising_when_the_serial_wraps_within_a_millisecond(database):
    writer = Writer(database, lambda: 1_000.0, lambda head: None)
    await set_serial(database, 2**SERIAL_BITS - 3)
    ids = await create(writer, 5)
    await set_serial(database, 2 * 2**SERIAL_BITS - 2)
    ids += await create(writer, 1) + await create(writer, 1)
    assert ids == sorted(set(ids))


async def test_a_backdated_post_whose_id_is_taken_gets_another(database, writer):
    ids = []
    for laps in range(3):
        await set_serial(database, laps * 2**SERIAL_BITS)
        ids += await create(writer, 2, created_at=5_000_000)
    assert (
        ids == await column(database, tables.posts.c.id) == await column(database, tables.post_sources.c.post)
    )
    assert await column(database, tables.posts.c.created_at) == [5_000_000] * 6


async def test_an_error_does_not_quote_what_was_written(writer):
    await writer.submit(add_user, "ann")
    twice = [{"id": "ann", "bio": "private words"}]
    with pytest.raises(IntegrityError) as caught:
        await writer.submit(
            one_by_one(lambda t, rows: t.connection.execute(insert(tables.users), rows)), twice
        )
    assert "private words" not in str(caught.value)
