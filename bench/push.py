"""One channel, many sockets, one server core: Feedline beside Bun's built-in pub/sub.

burst   the most deliveries a second to 5,000 sockets with p99 under 500 ms, and the bytes of each
sparse  CPU for each delivery at four events a second, where nothing can be batched
idle    memory for each subscribed socket, at 15,000

Each event is about 350 bytes and its own HTTP POST. Feedline checks a token for each socket and
request, and commits each event. On Redis and PostgreSQL, those share its core and count toward it.
Forty sockets are decoded and checked for loss, repeats and order; the rest are drained and their
bytes compared. Name works to run only those. It needs Linux, two cores and npm. `burst` also
draws its trials in build/burst.png.
"""

import json
import random
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

from feedline.clients import sign_token
from load import SAMPLED, Load, fastest, prose
from plot import draw
from servers import ROOT, Servers, memory_kib, total
from wire import Wire, http_request, on_server_core

BUN = "bun@1.5.0"
SOCKETS, IDLE_SOCKETS = 5_000, 15_000
CHANNEL = "app:bench"
CURVES = defaultdict(list)


def event(number):
    """Shaped like a comment."""
    ids = {name: str(random.getrandbits(62)) for name in ("id", "parent_id")}
    rest = {"post_id": "3772595646947655681", "author": f"user{random.randrange(10**6)}", "deleted": False}
    text = {"body": prose(), "created_at": time.strftime("%FT%TZ")}
    counts = {"counts": {"ups": 0, "downs": 0, "score": 0}}
    return json.dumps({"number": number} | ids | rest | text | counts, separators=(",", ":")).encode()


@contextmanager
def started(name):
    """Gives the server's URL, its secret if it has one, and the ids of its processes."""
    with Servers() as servers:
        with on_server_core():
            if name == "Bun":
                folder = ROOT / "build" / "peers"
                subprocess.run(["npm", "install", "--silent", "--prefix", folder, BUN], check=True)
                command = [folder / "node_modules/.bin/bun", Path(__file__).parent / "peers/bun.js"]
                bun = servers.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
                servers.callback(bun.kill)
                found = bun.stdout.readline().strip(), None, [bun.pid]
            else:
                stores = [servers.postgres, servers.redis] if "Redis" in name else []
                if stores:
                    servers.use_cluster()
                url = servers.start_node("--drain-seconds", "0")
                found = url, servers.secret, [servers.nodes[0].pid, *(store.popen.pid for store in stores)]
        yield found


def load_on(url, secret, sockets):
    path, token = f"/v1/channels/{CHANNEL}/events", secret and sign_token(secret, "bench", scope="backend")
    wires = [
        Wire(url, n, secret and sign_token(secret, f"reader{n}", channels=[CHANNEL]), CHANNEL)
        for n in range(sockets)
    ]
    return closing(Load(url, wires, lambda number: http_request("POST", path, token, event(number))))


def burst(name):
    @contextmanager
    def open_load():
        with started(name) as (url, secret, _), load_on(url, secret, SOCKETS) as load:
            yield load

    rate, size = fastest(open_load, lambda rate, p99: CURVES[name].append((rate * SOCKETS / 1e6, p99 * 1e3)))
    return {"million deliveries a second": rate * SOCKETS / 1e6, "bytes a delivery": size}


def sparse(name):
    with started(name) as (url, secret, pids), load_on(url, secret, SOCKETS) as load:
        load.trial(4, 1)
        before = total(pids, "task/*/schedstat", r"(\d+)")
        if not load.trial(4, 10):
            raise SystemExit(f"{name} fell behind")
        return {
            "µs of CPU a delivery": (total(pids, "task/*/schedstat", r"(\d+)") - before) / 1e3 / 40 / SOCKETS
        }


def idle(name):
    with started(name) as (url, secret, pids):
        with load_on(url, secret, SAMPLED) as load:
            load.trial(4, 2)
        before = memory_kib(pids)
        with load_on(url, secret, IDLE_SOCKETS) as load:
            if not load.trial(1, 2):
                raise SystemExit(f"{name} fell behind")
            return {"KiB a socket": (memory_kib(pids) - before) / IDLE_SOCKETS}


if __name__ == "__main__":
    works = {work.__name__: work for work in (burst, sparse, idle)}
    if not set(sys.argv[1:]) <= works.keys():
        sys.exit(__doc__)
    for work in sys.argv[1:] or works:
        print(work)
        peer = None
        for name in "Bun", "Feedline", "Feedline on Redis and PostgreSQL":
            figures = works[work](name)
            peer = peer or figures
            shown = (f"{value:.1f} {unit} ({value / peer[unit]:.2f}x)" for unit, value in figures.items())
            print(f"  {name:34}{', '.join(shown)}", flush=True)
    if CURVES:
        draw(CURVES, 500, ROOT / "build" / "burst.png")
