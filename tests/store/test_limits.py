"""What the databases and Redis may be set up to do, or answer, and the bounds on what waits for them."""

import asyncio
import traceback

import pytest
from feedline.protocol.errors import SetupError
from feedline.store.database import Unavailable
from feedline.store.opening import open_database
from feedline.store.redis.client import Command, RedisRefused
from feedline.store.redis.client import Redis as Primaries
from feedline.store.redis.url import RedisUrl
from feedline.store.writer import Writer, one_by_one
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from ..support.processes import free_port
from ..support.redis import Redis
from ..support.site import until


@one_by_one
def note(transaction, request):
    return transaction.log("note", []).seq


async def test_a_faulty_statement_is_no_outage_and_its_error_quotes_no_text(database):
    private = {"body": "for your eyes only"}
    with pytest.raises(DBAPIError) as caught:
        await database.write(
            lambda connection: connection.execute(text("SELECT :body FROM nowhere"), private)
        )
    assert private["body"] not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
async def test_only_so_many_writes_wait(writer, monkeypatch):
    monkeypatch.setattr("feedline.store.writer._MAX_WAITING", 3)
    waiting = [writer.submit(note, None) for _ in range(3)]
    with pytest.raises(Unavailable):
        writer.submit(note, None)
    assert [*await asyncio.gather(*waiting), await writer.submit(note, None)] == [1, 2, 3, 4]


async def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"needs 3\.35"):
        await open_database(tmp_path / "feedline.db")


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
async def test_postgresqls_defaults_neither_lose_nor_fail_commits(postgres, stack, given, used):
    url = postgres.new_database()
    for setting in f"synchronous_commit = {given}", "default_transaction_isolation = serializable":
        postgres.sql(f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
    database = await open_database(url)
    stack.push_async_callback(database.close)

    writers = [Writer(database, lambda: 0, lambda head: None) for _ in range(4)]
    for first in 1, 5, 9:
        seqs = await asyncio.gather(*(writer.submit(note, None) for writer in writers))
        assert sorted(seqs) == list(range(first, first + 4))
    assert await database.write(lambda connection: connection.scalar(text("SHOW synchronous_commit"))) == used


async def test_a_postgresql_database_that_cannot_hold_all_text_is_refused(postgres):
    postgres.sql("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(SetupError, match="its encoding is LATIN1"):
        await open_database(postgres.url("latin"))


async def test_a_redis_cluster_that_does_not_know_its_own_name(tmp_path, stack):
    options = "--cluster-enabled", "yes", "--cluster-preferred-endpoint-type", "hostname"
    server = stack.enter_context(Redis(tmp_path, *options, "--cluster-port", free_port()))
    server.ask("CLUSTER", "ADDSLOTSRANGE", 0, 16_383)
    stack.push_async_callback((redis := Primaries(RedisUrl.parse(f"redis+cluster://{server.address}"))).close)
    with pytest.raises(RedisRefused, match="cluster-announce-hostname"):
        await redis.primary("any")


async def test_connections_to_a_former_primary_are_closed(tmp_path, stack):
    former, latest = (stack.enter_context(Redis(tmp_path)) for _ in range(2))
    sentinel = stack.enter_context(Redis(tmp_path, "--sentinel"))
    redis = Primaries(RedisUrl.parse(f"redis+sentinel://{sentinel.address}/feeds"))
    stack.push_async_callback(redis.close)

    for primary in former, latest:
        sentinel.ask("SENTINEL", "MONITOR", "feeds", "127.0.0.1", primary.port, 1)
        redis.doubt_primaries()
        await redis.execute([Command("any", ("CLIENT", "SETNAME", "ours"))])
        assert b"name=ours" in primary.ask("CLIENT", "LIST")
        sentinel.ask("SENTINEL", "REMOVE", "feeds")
    await until(lambda: b"name=ours" not in former.ask("CLIENT", "LIST"))
