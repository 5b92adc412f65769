import asyncio

import pytest

from ..support.requests import refusal


@pytest.mark.parametrize("deployment", ["postgres"])
async def test_a_page_waits_for_a_database_that_is_only_busy(site):
    ann, database = site.client("ann"), site.nodes[0].database
    post = (await ann.create_post("soon gone")).id
    await ann.post(post)

    def dawdle(connection):
        connection.exec_driver_sql("SELECT pg_sleep(2.8)")

    # Every connection for reading is taken, for longer than a frozen database would be waited for.
    busy = asyncio.gather(*(database.read(dawdle) for _ in range(8)))
    await asyncio.sleep(0.05)
    await ann.delete_post(post)
    assert await refusal(ann.post(post)) == (404, "not_found")
    await busy
