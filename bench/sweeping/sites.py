"""Builds a site once, and lends each run a copy of it.

It is imported into SQLite. PostgreSQL is given the same rows, which is much quicker than a second import.
"""

import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import asyncpg
import orjson
import uvloop
from feedline.server.settings import Settings
from feedline.server.stores import open_store
from feedline.store import log, readers, tables
from feedline.store.tables.search import search_progress
from servers import FEEDLINE, Servers
from sqlalchemy import select, update
from wire import on_server_core

from .records import SIZES, Maker

_SECONDARY_INDEXES = """SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
    JOIN pg_stat_user_indexes USING (indexrelid) WHERE NOT indisprimary"""
_FILL_SEARCH_INDEX = """INSERT INTO search_index SELECT key,
    concat_ws(' ', terms, (SELECT string_agg(value, ' ') FROM json_each_text(answers::json)))::tsvector
    FROM search_documents"""


def kept_site(folder, database, size, indexed):
    if not (kept := folder / f"{database}-{size}").exists():
        source = database == "postgres" and kept_site(folder, "sqlite", size, indexed)
        with Servers() as servers:
            data = _data_of(servers, database)
            if source:
                _copy_to_postgres(servers, source)
            else:
                _import(servers, size, indexed)
            folder.mkdir(parents=True, exist_ok=True)
            _copy(data, kept.with_suffix(".part"))
        kept.with_suffix(".part").rename(kept)
    return kept


@contextmanager
def copy_of(kept, database):
    """Gives the servers, the node's URL, and the ids of all their processes."""
    cores = os.sched_getaffinity(0)
    with Servers() as servers:
        servers.callback(os.sched_setaffinity, 0, cores)
        with on_server_core():
            data, others = _data_of(servers, database), []
            if database == "postgres":
                servers.postgres.stop()
            _copy(kept, data)
            if database == "postgres":
                others = [servers.postgres.start().popen.pid, servers.redis.popen.pid]
            url = servers.start_node()
        yield servers, url, [servers.nodes[0].pid, *others]


def _data_of(servers, database):
    servers.environment["FEEDLINE_DATA_DIR"] = str(servers.folder / "data")
    if database == "sqlite":
        return servers.folder / "data"
    servers.use_cluster()
    return servers.postgres.log.with_name("data")


def _copy(source, target):
    """With the files' owner, which PostgreSQL insists on."""
    shutil.rmtree(target, ignore_errors=True)
    subprocess.run(["cp", "-a", source, target], check=True)
    # Or the first commits would wait for all of it to reach the disk.
    subprocess.run(["sync", "-f", target], check=True)


def _run(servers, *arguments):
    began = time.monotonic()
    subprocess.run([*FEEDLINE, *arguments], env=servers.environment, check=True, stdout=subprocess.PIPE)
    print(f"Building a site: `{arguments[0]}` took {time.monotonic() - began:.0f} s", flush=True)


def _import(servers, size, indexed):
    with (archive := servers.folder / "site.jsonl").open("wb") as file:
        file.writelines(orjson.dumps(record) + b"\n" for record in Maker(SIZES[size]).records())
    _run(servers, "import", archive)
    uvloop.run(_index_only(servers, indexed))
    _run(servers, "job", "search")


async def _index_only(servers, newest):
    """Makes it look as if a sweep had got as far as the newest posts."""

    def skip(connection):
        ids = tables.posts.c.id
        last_skipped = connection.scalar(select(ids).order_by(ids.desc()).offset(newest).limit(1))
        connection.execute(update(search_progress).values(swept=last_skipped or -1))
        readers.advance(connection, "search", log.read_head(connection))

    async with open_store(Settings(data_dir=servers.folder / "data")) as store:
        await store.write(skip)


def _copy_to_postgres(servers, source):
    _run(servers, "migrate")
    sqlite3.register_converter("BOOLEAN", lambda stored: stored == b"1")
    place = f"file:{source}/feedline.db?immutable=1"
    with closing(sqlite3.connect(place, uri=True, detect_types=sqlite3.PARSE_DECLTYPES)) as embedded:
        uvloop.run(_copy_rows(embedded, servers.postgres.url()))
    servers.postgres.stop(signal.SIGINT)


async def _copy_rows(embedded, url):
    connection = await asyncpg.connect(url)
    indexes = await connection.fetch(_SECONDARY_INDEXES)
    for name, _ in indexes:
        await connection.execute(f"DROP INDEX {name}")

    for table in tables.metadata.sorted_tables:
        names = table.c.keys()
        rows = embedded.execute(f"""SELECT "{'", "'.join(names)}" FROM {table.name}""")
        await connection.execute(f"TRUNCATE {table.name}")
        await connection.copy_records_to_table(table.name, columns=names, records=rows)

    for statement in _FILL_SEARCH_INDEX, *(made for _, made in indexes), "VACUUM ANALYZE", "CHECKPOINT":
        await connection.execute(statement)
    await connection.close()
