"""--workers, as real processes."""

import os
import signal
import subprocess

import pytest

from ..support.metrics import measure, reads
from ..support.nodes import NodeProcess, complaint, run_feedline
from ..support.processes import accepts
from ..support.site import Site, until
from ..support.sockets import summary


@pytest.fixture
def deployment():
    return "cluster"


@pytest.fixture
async def server(tmp_path, backing_flags):
    with NodeProcess(tmp_path, "--workers", 2, *backing_flags) as server:
        await until(lambda: "is serving" in server.output())
        yield server
        server.signal(signal.SIGKILL)


def processes(server):
    """The command of each living process in the server's session."""
    command = ["ps", "-ww", "-o", "pid=,stat=,args=", "-s", str(server.popen.pid)]
    rows = [
        line.split(None, 2)
        for line in subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    ]
    return {int(pid): words for pid, state, words in rows if not state.startswith("Z")}


def workers(server):
    return {pid for pid, words in processes(server).items() if "spawn_main" in words}


async def test_workers_share_a_port_and_metrics_and_a_dead_one_is_replaced(server, stack):
    site, count = Site([server.url], stack), 30
    sockets = [await site.socket("ann") for _ in range(count)]
    for socket in sockets:
        await socket.subscribe("home")
    for _ in range(10):
        await site.backend("ann").create_post("Before")
    for socket in sockets:
        assert summary(await socket.take("home", 10)) == ["Before"] * 10
    posted = {"route": "POST /v1/posts", "status": "201"}
    # Each scrape may come to either worker.
    for _ in range(5):
        assert await measure(server.url, "feedline_connections") == count
        assert await measure(server.url, "feedline_http_request_seconds_count", **posted) == 10

    dead, living = workers(server)
    os.kill(dead, signal.SIGKILL)
    await until(lambda: len(workers(server) - {dead}) == 2)
    assert living in workers(server) and f"worker {dead} ended with status -9" in server.output()
    await site.client("ann").create_post("After")
    left = [socket for socket in sockets if socket.close_code is None]
    assert 0 < len(left) < count
    for socket in left:
        assert summary(await socket.take("home", 11))[10:] == ["After"]
    assert await measure(server.url, "feedline_connections") == len(left)
    assert await measure(server.url, "feedline_http_request_seconds_count", **posted) == 11
    await reads(8, measure, server.url, "feedline_lanes_held")

    # Sockets that share a port would let a second server in.
    second = run_feedline(*server.command[3:])
    assert f"cannot listen on 127.0.0.1:{server.port}: address already in use" in complaint(second)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
async def test_no_worker_outlives_the_server(server, number, status):
    assert len(workers(server)) == 2
    server.popen.send_signal(number)
    assert server.popen.wait(30) == status
    await until(lambda: not processes(server))
    assert not accepts(server.port) and "Traceback" not in server.output()


@pytest.mark.parametrize("given", ["database", "redis"])
def test_they_need_postgresql_and_redis(backing, tmp_path, given):
    result = run_feedline("serve", "--port", 0, "--workers", 2, f"--{given}", backing[given], cwd=tmp_path)
    assert "needs PostgreSQL (--database) and Redis (--redis)" in complaint(result)


def test_a_fault_at_start_is_told_once(backing_flags):
    result = run_feedline("serve", "--port", 0, "--workers", 2, *backing_flags, FEEDLINE_SECRET=None)
    assert "FEEDLINE_SECRET" in complaint(result)
