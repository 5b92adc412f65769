"""Private servers on loopback, with their data in a temporary folder.

Run as a program, it is a cluster to try things on: Redis, PostgreSQL and two nodes on one port.
Any flag is passed on to `feedline serve`.
"""

import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import AsyncExitStack, ExitStack, suppress
from functools import cached_property
from pathlib import Path

import uvloop
from feedline.clients import Client, sign_token

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))

from tests.support.postgres import private_postgres  # noqa: E402
from tests.support.redis import Redis  # noqa: E402

FEEDLINE = [sys.executable, ROOT / "run.py"]


class Servers(ExitStack):
    """Each server starts when it is first used, and all stop when the `with` ends."""

    def __init__(self):
        super().__init__()
        # They are in sessions of their own, and would outlive a plain SIGTERM.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.secret = secrets.token_hex(32)
        self.nodes = []
        # Settings meant for a real deployment must not reach this one.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FEEDLINE_")}
        self.environment = inherited | {"FEEDLINE_SECRET": self.secret, "FEEDLINE_DATA_DIR": str(self.folder)}

    @cached_property
    def postgres(self):
        return self.enter_context(private_postgres(durable=True))

    @cached_property
    def redis(self):
        return self.enter_context(Redis(self.folder))

    def use_cluster(self):
        """Gives later commands the private PostgreSQL and Redis."""
        self.environment |= {"FEEDLINE_DATABASE": self.postgres.url(), "FEEDLINE_REDIS": self.redis.url}

    def import_follows(self, file):
        sys.stdout.flush()
        if subprocess.run([*FEEDLINE, "import", "--follows", file], env=self.environment).returncode:
            sys.exit("the import failed")

    def start_node(self, *flags):
        """Returns its URL."""
        command = [*FEEDLINE, "serve", "--port", "0", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        node = self.enter_context(subprocess.Popen(command, env=self.environment, text=True, **pipes))
        self.nodes.append(node)
        (log := threading.Thread(target=_show_trouble, args=[node.stderr])).start()
        self.callback(log.join)
        self.callback(node.terminate)
        if not (announcement := node.stdout.readline()):
            sys.exit("a node did not start")
        return announcement.split()[-1]

    def client(self, url, user):
        """Acts for the user as the backend, which has no rate limit."""
        return Client(url, sign_token(self.secret, "backend", scope="backend"), acting_as=user)

    def cpu_seconds(self):
        """So far, by kind of server. Other work on the machine disturbs this less than it does a clock."""
        return {
            "nodes": sum(cpu_seconds_of(node.pid) for node in self.nodes),
            "Redis": cpu_seconds_of(self.redis.popen.pid),
            "PostgreSQL": cpu_seconds_of(self.postgres.popen.pid),
        }


def run_on_cluster(benchmark):
    """Gives it the servers, and a stack for what it opens."""

    async def run():
        async with AsyncExitStack() as stack:
            await benchmark(servers, stack)

    with Servers() as servers:
        servers.use_cluster()
        uvloop.run(run())


def total(pids, file, field):
    """Adds up a figure from /proc over processes and their children."""
    children = (
        path.read_text().split() for pid in pids for path in Path(f"/proc/{pid}").glob("task/*/children")
    )
    figure = 0
    for pid in [*pids, *(child for own in children for child in own)]:
        with suppress(OSError):
            figure += sum(
                int(re.search(field, path.read_text())[1]) for path in Path(f"/proc/{pid}").glob(file)
            )
    return figure


def memory_kib(pids):
    return total(pids, "smaps_rollup", r"Pss:\s+(\d+)")


def _show_trouble(log):
    for line in log:
        if '"level": "info"' not in line:
            sys.stderr.write(line)


def cpu_seconds_of(pid):
    """Of a process and its living children, as Linux counts it."""
    seconds = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
            if str(pid) in (process.name, parent):
                seconds += sum(int(each.read_text().split()[0]) for each in process.glob("task/*/schedstat"))
    return seconds / 1e9


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), Servers() as servers:
        servers.use_cluster()
        url = servers.start_node("--port", "8080", "--workers", "2", *sys.argv[1:])
        print(f"Feedline is serving at {url}. Ctrl-C stops it and deletes its data. In another shell:\n")
        for name in "FEEDLINE_SECRET", "FEEDLINE_DATABASE", "FEEDLINE_REDIS":
            print(f"export {name}={servers.environment[name]}", flush=True)
        sys.exit(servers.nodes[0].wait())
