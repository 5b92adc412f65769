"""3,000 view pings a second on one post, on one server core, and then the recount.

Two pings in three are a new viewer's, and the third repeats one. A subscriber is sent `counts` once for each
write of the counter, so it counts those. Then pings come as fast as the server takes them. The display count
and the recount must both equal the number of viewers. With --cluster it runs on two nodes, Redis and
PostgreSQL, which all share the core.
"""

import json
import subprocess
import sys
import time
import urllib.request
from contextlib import closing

from feedline.clients import sign_token
from servers import FEEDLINE, Servers, cpu_seconds_of
from wire import Poller, Wire, dial, http_request, on_server_core

CONNECTIONS, SECONDS, RATE = 200, 10, 3_000


def ask(url, token, path, body=None):
    request = urllib.request.Request(url + path, body, {"Authorization": f"Bearer {token}"})
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)


def run(urls, token, rate):
    """Returns the post, its viewers, pings a second, and counter writes a second."""
    post = ask(urls[0], token, "/v1/posts", b'{"body":"x"}')["id"]
    with closing(Poller()) as poller:
        watcher = Wire(urls[0], 0, token, f"counts:{post}")
        idle = [dial(urls[n % len(urls)], n) for n in range(CONNECTIONS)]
        for each in watcher.socket, *idle:
            poller.add(each, each)
        counts, viewers, sent = [], set(), 0

        def listen():
            for ready in poller.ready():
                if ready is watcher.socket:
                    messages = (each for frame in watcher.read() for each in json.loads(frame))
                    counts.extend(each["data"]["views"] for each in messages if each["type"] == "counts")
                elif (answer := ready.recv(1 << 16)).startswith(b"HTTP/1.1 202"):
                    idle.append(ready)
                else:
                    raise SystemExit(f"a ping was refused: {answer[:300]}")

        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < SECONDS:
            while idle and sent < rate * elapsed:
                viewers.add(viewer := sent // 2 // 3 * 3 if sent % 3 == 2 else sent)
                path = f"/v1/posts/{post}/views?as={viewer * 7919 % 1_000_003}-{viewer}"
                idle.pop(0).sendall(http_request("POST", path, token, b"{}"))
                sent += 1
            listen()
        while len(idle) < CONNECTIONS or counts[-1] != len(viewers):
            if time.monotonic() > began + SECONDS + 10:
                raise SystemExit(f"the display count is {counts[-1]}, for {len(viewers)} viewers")
            listen()
    return post, len(viewers), sent / SECONDS, sum(map(bool, counts)) / (time.monotonic() - began)


if __name__ == "__main__":
    with Servers() as servers:
        token = sign_token(servers.secret, "backend", scope="backend")
        with on_server_core():
            if "--cluster" in sys.argv:
                servers.use_cluster()
            urls = [servers.start_node() for _ in range(2 if "--cluster" in sys.argv else 1)]
        start_seconds = sum(cpu_seconds_of(node.pid) for node in servers.nodes)
        results = {"paced": run(urls, token, RATE), "flat out": run(urls, token, 10**9)}
        busy_seconds = sum(cpu_seconds_of(node.pid) for node in servers.nodes) - start_seconds

        began = time.monotonic()
        subprocess.run([*FEEDLINE, "job", "views"], env=servers.environment, check=True)
        seconds = time.monotonic() - began
        for name, (post, viewers, pings, writes) in results.items():
            if (exact := ask(urls[0], token, f"/v1/posts/{post}/views")["views"]) != viewers:
                raise SystemExit(f"the recount found {exact} views, for {viewers} viewers")
            print(
                f"{name:10}{pings:8,.0f} pings/s, {writes:.1f} counter writes/s "
                f"({pings / writes:,.0f} to 1); {exact:,} views, exactly"
            )
        sent = sum(pings * SECONDS for _, _, pings, _ in results.values())
        print(f"The nodes took {sent / busy_seconds:,.0f} pings for each second of CPU.")
        print(f"The recount of both took {seconds:.1f} s, with the start of its process.")
