"""Builds a site once, by `feedline import`, and lends each run a copy of it."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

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


def _data_of(servers, database):
    if database == "sqlite":
        servers.environment["FEEDLINE_DATA_DIR"] = str(servers.folder / "data")
        return servers.folder / "data"
    servers.use_cluster()
    return servers.postgres.log.with_name("data")


async def _index_only(servers, newest):
    """Makes it look as if a sweep had got as far as the newest posts."""

    def skip(connection):
        ids = tables.posts.c.id
        last_skipped = connection.scalar(select(ids).order_by(ids.desc()).offset(newest).limit(1))
        connection.execute(update(search_progress).values(swept=last_skipped or -1))
        readers.advance(connection, "search", log.read_head(connection))

    settings = Settings(
        data_dir=servers.folder / "data", database=servers.environment.get("FEEDLINE_DATABASE")
    )
    async with open_store(settings) as store:
        await store.write(skip)


def build(kept, database, size, indexed):
    with Servers() as servers:
        data, archive = _data_of(servers, database), servers.folder / "site.jsonl"
        with archive.open("wb") as file:
            file.writelines(orjson.dumps(record) + b"\n" for record in Maker(SIZES[size]).records())

        def run(*arguments):
            began = time.monotonic()
            subprocess.run(
                [*FEEDLINE, *arguments], env=servers.environment, check=True, stdout=subprocess.PIPE
            )
            print(f"Building {kept}: {arguments[0]} took {time.monotonic() - began:.0f} s", flush=True)

        run("import", archive)
        uvloop.run(_index_only(servers, indexed))
        run("job", "search")
        if database == "postgres":
            servers.postgres.sql("VACUUM ANALYZE")
            servers.postgres.sql("CHECKPOINT")
            servers.postgres.stop(signal.SIGINT)
        kept.parent.mkdir(parents=True, exist_ok=True)
        _copy(data, kept.with_suffix(".part"))
        kept.with_suffix(".part").rename(kept)


def _copy(source, target):
    """With the files' owner, which PostgreSQL insists on."""
    shutil.rmtree(target, ignore_errors=True)
    subprocess.run(["cp", "-a", source, target], check=True)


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
