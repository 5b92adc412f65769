import asyncio
import re
import sys

import pytest
from feedline.protocol.errors import SetupError
from feedline.store import tables
from feedline.store.log import read_head
from feedline.store.migrations import VERSION_TABLE
from feedline.store.opening import open_database

# As each database itself describes it, so collations and the conditions of indexes count too.
SCHEMA = {
    "sqlite": "SELECT tbl_name, sql FROM sqlite_master",
    "postgresql": """
        SELECT table_name, concat_ws(' ', column_name, data_type, is_nullable, column_default, collation_name)
        FROM information_schema.columns WHERE table_schema = 'public'
        UNION ALL SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = 'public'""",
}

# Waits for the word to go, so that the slow imports do not spread the processes out.
OPEN = """
import asyncio, pathlib, sys
from feedline.store.log import read_head
from feedline.store.opening import open_database

async def main(place):
    database = await open_database(place if "://" in place else pathlib.Path(place))
    print(await database.read(read_head))
    await database.close()

print(flush=True)
sys.stdin.read()
asyncio.run(main(sys.argv[1]))
"""


def schema(connection):
    rows = connection.exec_driver_sql(SCHEMA[connection.dialect.name])
    words = re.compile(r"\w+|\S").findall
    return {(table, *words(str(text))) for table, text in rows if table != VERSION_TABLE}


async def test_the_migrations_make_the_declared_tables(database):
    migrated = await database.read(schema)
    await database.write(tables.metadata.drop_all)
    assert await database.read(schema) == set()
    await database.write(tables.metadata.create_all)
    assert await database.read(schema) == migrated


async def test_processes_that_start_at_once_share_one_migration(place):
    pipes = dict.fromkeys(["stdin", "stdout"], asyncio.subprocess.PIPE)
    racers = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", OPEN, str(place), **pipes)
        for _ in range(3)
    ]
    for racer in racers:
        await racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    heads = {(await racer.stdout.read()).decode().strip() for racer in racers}
    assert [await racer.wait() for racer in racers] == [0, 0, 0]

    database = await open_database(place)
    assert heads == {str(await database.read(read_head))}
    await database.close()


async def test_a_newer_schema_is_refused(database, place):
    await database.write(
        lambda connection: connection.exec_driver_sql("UPDATE feedline_version SET version_num = '9999'")
    )
    with pytest.raises(SetupError, match="9999, newer than this Feedline"):
        await open_database(place)


async def test_what_is_not_a_database_is_named(tmp_path, postgres):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database " * 100)
    for place, cause in (notes, "not a database"), (postgres.url("missing"), "does not exist"):
        with pytest.raises(SetupError, match=cause):
            await open_database(place)
    assert notes.read_text() == "not a database " * 100
