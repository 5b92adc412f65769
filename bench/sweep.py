"""Times every route, socket command, kind of channel and `feedline` command, on a small site and a large one.

The large site has 1M posts, 1M follows, an account with 1M followers more, and a thread of 100,000 comments.
Building it takes several minutes, so keep it with --keep, and delete that folder when the
tables change. Each run works on a copy. The servers share one core.

Routes are called through the Python client, one request at a time. Every answer is checked, and the run
fails if a route, a command, a kind of channel or a method of the client has no row.
"""

import argparse
import inspect
import re
import tempfile
from pathlib import Path
from unittest.mock import patch

import uvloop
from feedline.clients import Client
from sweeping import commands, home, reads, sites, streams, writes
from sweeping.records import SIZES
from sweeping.running import Site
from sweeping.timing import Timer, require_all, show

_PARTS = (
    *(reads.homes, reads.listings, reads.threads, reads.people, reads.searches),
    *(writes.items, writes.reactions, writes.relations),
    *(streams.sockets, commands.beside_a_node, writes.deletions, writes.operations),
)
_NOT_CALLS = {"as_user", "is_own", "close"}


async def sweep(servers, url, size, timer):
    site, used = Site(servers, url, SIZES[size], timer), set()

    def noting(client, name):
        used.add(name)
        return object.__getattribute__(client, name)

    async with site.backend:
        await site.settle()
        if timer.wants("home under load"):
            print(*(f"{size} home, {line}" for line in home.under_load(site)), sep="\n", flush=True)
            await home.check(site)
        with patch.object(Client, "__getattribute__", noting):
            for part in _PARTS:
                await part(site)
        paths = (await site.backend.request("GET", "/openapi.json"))["paths"]

    if timer.wants_all:
        routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
        require_all("routes", routes, [re.match(r"\S+ ?[^ ,]*", name)[0] for name in timer.rows])
        methods = {name for name, _ in inspect.getmembers(Client, inspect.isfunction) if name[0] != "_"}
        require_all("methods of the client", methods - _NOT_CALLS, used)
    servers.nodes[0].terminate()
    servers.nodes[0].wait()
    await commands.alone(site)


def measure(kept, database, size, only):
    with sites.copy_of(kept, database) as (servers, url, pids):
        uvloop.run(sweep(servers, url, size, timer := Timer(pids, only)))
    return timer.rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the sites here, or use those there")
    parser.add_argument("--on", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--only", default="", metavar="REGEX", help="time the rows with such names")
    parser.add_argument("--small", action="store_true", help="use the small site for both columns")
    parser.add_argument(
        "--indexed", type=int, default=100_000, help="how many of the newest posts search knows"
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        for database in options.on:
            print(f"\nOn {'SQLite' if database == 'sqlite' else 'PostgreSQL and Redis'}", flush=True)
            rows = []
            for size in ["small"] if options.small else SIZES:
                kept = sites.kept_site(options.keep or Path(scratch), database, size, options.indexed)
                rows.append(measure(kept, database, size, options.only))
            show(rows[0], rows[-1])


if __name__ == "__main__":
    main()
