"""One channel, many sockets, one server core: Feedline beside Bun's built-in pub/sub.

burst   the most deliveries a second to 5,000 sockets with p99 under 500 ms, and the bytes of each
sparse  CPU for each delivery at four events a second, where nothing can be batched
idle    memory for each subscribed socket, at 15,000

Each event is about 350 bytes and its own HTTP POST. Feedline checks a token for each socket and
request, and commits each event. On Redis and PostgreSQL, those share its core and count toward it.
Forty sockets are decoded and checked for loss, repeats and order; the rest are drained and their
bytes compared. Name works to run only those. It needs Linux, two cores and npm.
"""

import json
import random
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from pydoc_data.topics import topics

from feedline.clients import sign_token
from servers import ROOT, Servers, memory_kib, total
from wire import Poller, Wire, dial, frame, http_request, on_server_core

BUN = "bun@1.5.0"
SOCKETS, IDLE_SOCKETS, SAMPLED, PUBLISHERS = 5_000, 15_000, 40, 900
CHANNEL = "app:bench"
WORDS = sorted(set(re.findall(r"[a-z]{2,}", " ".join(topics.values()))))
NUMBER = re.compile(rb'"number":(\d+)')


def event(number):
    """Shaped like a comment, with text that compresses no better than prose."""
    ids = {name: str(random.getrandbits(62)) for name in ("id", "parent_id")}
    rest = {"post_id": "3772595646947655681", "author": f"user{random.randrange(10**6)}", "deleted": False}
    text = {"body": " ".join(random.choices(WORDS, k=14)), "created_at": time.strftime("%FT%TZ")}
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


class Load:
    def __init__(self, url, secret, sockets):
        self.poller, self.sent = Poller(), 0
        self.token = secret and sign_token(secret, "bench", scope="backend")
        self.wires = [
            Wire(url, n, secret and sign_token(secret, f"reader{n}", channels=[CHANNEL]), CHANNEL)
            for n in range(sockets)
        ]
        for wire in self.wires:
            self.poller.add(wire.socket, wire)
        self.url, self.idle = url, []

    def close(self):
        self.poller.close()

    def trial(self, rate, seconds):
        """The p99 from when each event was due, and the bytes of a delivery. None if it fell behind."""
        count, first = round(rate * seconds), self.sent
        self.sent += count
        path = f"/v1/channels/{CHANNEL}/events"
        requests = [http_request("POST", path, self.token, event(first + n)) for n in reversed(range(count))]
        while len(self.idle) < min(count, PUBLISHERS):
            self.idle.append(dial(self.url))
            self.poller.add(self.idle[-1], self.idle[-1])
        # Drained sockets cannot see pings, so all give a sign of life.
        for wire in self.wires:
            wire.socket.send(frame(b"", opcode=10))
            wire.bytes_read = 0
        time.sleep(0.5)

        numbers = {wire: [] for wire in random.sample(self.wires, SAMPLED)}
        delays, sink = [], bytearray(1 << 22)
        began = heard = time.monotonic()
        while len(delays) < count * SAMPLED or time.monotonic() < heard + 0.3:
            for ready in self.poller.ready():
                if ready in numbers:
                    found = [int(n) - first for message in ready.read() for n in NUMBER.findall(message)]
                    heard = time.monotonic()
                    numbers[ready] += found
                    delays += [heard - began - n / rate for n in found]
                elif isinstance(ready, Wire):
                    ready.bytes_read += ready.socket.recv_into(sink, 0, socket.MSG_TRUNC)
                elif (answer := ready.recv(1 << 16)).startswith(b"HTTP/1.1 201"):
                    self.idle.append(ready)
                elif not answer and ready in self.idle:
                    # The server drops a connection that stays silent, and this one had nothing in flight.
                    self.idle.remove(ready)
                    ready.close()
                elif not answer or answer.startswith(b"HTTP/"):
                    raise SystemExit(f"a publish failed: {answer[:200]}")
            elapsed = time.monotonic() - began
            while requests and self.idle and (count - len(requests)) / rate <= elapsed:
                self.idle.pop().sendall(requests.pop())
            if elapsed > seconds + 2:
                return None

        orders, sizes = list(numbers.values()), [wire.bytes_read for wire in self.wires]
        if sorted(orders[0]) != list(range(count)) or any(order != orders[0] for order in orders):
            raise SystemExit("events were lost, repeated or out of order")
        if min(sizes) < 0.7 * statistics.median(sizes):
            raise SystemExit("a drained socket got too few bytes")
        return sorted(delays)[len(delays) * 99 // 100], statistics.mean(sizes) / count


def burst(name):
    """The rate is doubled until it fails, then narrowed to within 15%. A server that failed is replaced."""
    held, failed, rate, size = 0, None, 200, 0
    while not failed or failed > max(1.15 * held, 1):
        with started(name) as (url, secret, _), closing(Load(url, secret, SOCKETS)) as load:
            load.trial(4, 1)
            while not failed or failed > 1.15 * held:
                result = load.trial(rate, 4)
                if passed := result and result[0] < 0.5:
                    held, size = rate, result[1]
                else:
                    failed = rate
                rate = (held + failed) / 2 if failed else 2 * held
                if not passed:
                    break
    return {"million deliveries a second": held * SOCKETS / 1e6, "bytes a delivery": size}


def sparse(name):
    with started(name) as (url, secret, pids), closing(Load(url, secret, SOCKETS)) as load:
        load.trial(4, 1)
        before = total(pids, "task/*/schedstat", r"(\d+)")
        if not load.trial(4, 10):
            raise SystemExit(f"{name} fell behind")
        return {
            "µs of CPU a delivery": (total(pids, "task/*/schedstat", r"(\d+)") - before) / 1e3 / 40 / SOCKETS
        }


def idle(name):
    with started(name) as (url, secret, pids):
        with closing(Load(url, secret, SAMPLED)) as load:
            load.trial(4, 2)
        before = memory_kib(pids)
        with closing(Load(url, secret, IDLE_SOCKETS)) as load:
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
