"""The database runs out of room.

A limit on the size of a node's files stands in for a full disk, since anyone may set one. At full size the
disk is a small tmpfs that really fills, which takes root.
"""

import asyncio
import contextlib
import os
import random
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from feedline.clients import FeedlineError

from ..support.nodes import NodeProcess
from ..support.postgres import Postgres
from ..support.requests import listed
from ..support.site import Site, until
from ..support.size import FULL_SIZE, may_take_long

pytestmark = may_take_long

ROOM_BYTES = 2_000_000


@contextlib.contextmanager
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def nearly_full(disk):
    with (disk / "ballast").open("wb") as ballast:
        free = os.statvfs(disk)
        os.posix_fallocate(ballast.fileno(), 0, free.f_bavail * free.f_frsize - ROOM_BYTES)
    yield
    (disk / "ballast").unlink()


@contextlib.contextmanager
def files_limited(node):
    usual = resource.prlimit(node.popen.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.popen.pid, resource.RLIMIT_FSIZE, (ROOM_BYTES, usual[1]))
    yield
    resource.prlimit(node.popen.pid, resource.RLIMIT_FSIZE, usual)


async def run_out_of_room(node, stack, shortage, cause, restart_database=lambda: None):
    site, chance = Site([node.url], stack), random.Random(1)
    ann, live = site.backend("ann"), await site.socket("bob")
    start = await live.subscribe("user:ann")
    acknowledged, refused = [], []

    async def post(key):
        try:
            body = f"{key} {random.Random(key).randbytes(15_000).hex()}"
            acknowledged.append((await ann.create_post(body, idempotency_key=str(key))).id)
        except FeedlineError as error:
            assert (error.status, error.code) == (503, "unavailable")
            return False
        return True

    async def write_until_refused():
        for _ in range(1_000):
            if not await post(key := chance.getrandbits(60)):
                refused.append(key)
            if len(refused) >= 20:
                return

    with shortage:
        await asyncio.gather(*(write_until_refused() for _ in range(4)))
        assert acknowledged and len(refused) >= 20
        assert set(acknowledged) <= set(await listed(ann, "/v1/users/ann/posts", limit=100))
        await until(lambda: cause in node.output())

    for key in refused:
        await until(lambda key=key: post(key))
    expected = sorted(acknowledged, key=int)
    assert [event["data"]["id"] for event in await live.take("user:ann", len(expected))] == expected

    # What follows is read from the disk.
    node.stop(signal.SIGKILL)
    await asyncio.to_thread(restart_database)
    await asyncio.to_thread(node.start)
    late = await site.socket("bob")
    await late.subscribe("user:ann", start)
    assert await late.take("user:ann", len(expected)) == live.on("user:ann")
    assert await listed(site.client("bob"), "/v1/users/ann/posts", limit=100) == expected[::-1]
    assert "Traceback" not in node.output()
    print(
        f"\n{len(acknowledged) - len(refused)} posts fitted, and {len(refused)} were refused and sent again."
    )


async def test_sqlite_under_a_limit_on_its_files(tmp_path, stack):
    node = stack.enter_context(NodeProcess(tmp_path))
    await run_out_of_room(node, stack, files_limited(node), "disk I/O error")


may_mount = pytest.mark.skipif(not FULL_SIZE or os.geteuid(), reason="takes FULL_SIZE=1, and root to mount")


@may_mount
async def test_sqlite_on_a_full_disk(tmp_path, stack):
    disk = stack.enter_context(small_disk())
    node = stack.enter_context(NodeProcess(tmp_path, "--data-dir", disk / "data"))
    await run_out_of_room(node, stack, nearly_full(disk), "disk is full")


@may_mount
async def test_postgresql_on_a_full_disk(tmp_path, stack):
    disk = stack.enter_context(small_disk())
    server = stack.enter_context(Postgres(disk, durable=True))
    node = stack.enter_context(NodeProcess(tmp_path, "--database", server.new_database()))

    def crash_and_start():
        server.stop()
        server.start()

    await run_out_of_room(node, stack, nearly_full(disk), "No space left on device", crash_and_start)
