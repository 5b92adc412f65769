"""100,000 sockets on one `feedline serve --workers N`, with Redis and PostgreSQL, on every core.

Each socket is its own user with its own token, follows one celebrity and subscribes to `home`. They are held
through a round of heartbeats, and then each must get the celebrity's three posts, once and in order. The
clients share the cores with the servers. Give a number for another size.
"""

import math
import multiprocessing
import re
import sys
import time

from feedline.clients import BlockingClient, sign_token
from servers import Servers, memory_kib
from wire import Poller, Wire, allow_most_files, command

POSTS, HOLD_SECONDS, PATIENCE_SECONDS = 3, 25, 1_200
# The kernel spreads sockets over the workers by chance, and each keeps some descriptors for itself.
FULLEST_SHARE = 0.85
DIALED_AT_ONCE = 250
NUMBER = re.compile(rb'"body":"post (\d+)"')


class Fans:
    """One process's share of the sockets. It tells `pipe` the time at which it ends each phase."""

    def __init__(self, pipe):
        self.pipe, self.poller = pipe, Poller()
        self.poller.add(pipe, None)
        self.got, self.deliveries, self.dismissed = {}, 0, False

    def run(self, url, secret, people):
        subscribe = command("subscribe", channel="home")
        commands = {n: command("hello", token=sign_token(secret, f"fan{n}")) + subscribe for n in people}
        self.report()
        self.pipe.recv()

        for start in range(0, len(people), DIALED_AT_ONCE):
            for wire in self.connect(url, {n: commands[n] for n in people[start : start + DIALED_AT_ONCE]}):
                self.poller.add(wire.socket, wire)
                self.got[wire] = []
        self.report()

        for posts in range(1, POSTS + 1):
            self.read_until(lambda posts=posts: self.deliveries >= posts * len(people))
            self.report()
        self.read_until(lambda: self.dismissed)
        if any(numbers != list(range(POSTS)) for numbers in self.got.values()):
            sys.exit("posts were lost, repeated or out of order")
        self.report()

    def connect(self, url, commands):
        """An overloaded worker turns clients away, and they dial again. One that is let in must be kept."""
        while True:
            while self.read(0):
                pass
            try:
                wires = Wire.rush(url, commands)
                for wire in wires:
                    wire.expect(b'"ok":true', 2)
                return wires
            except (SystemExit, TimeoutError) as cause:
                print(f"{len(commands)} clients dial again: {str(cause)[:80]}", file=sys.stderr)
                time.sleep(1)

    def report(self):
        self.pipe.send(time.monotonic())

    def read_until(self, condition):
        while not condition():
            self.read(1)

    def read(self, seconds):
        for wire in (ready := self.poller.ready(seconds)):
            if wire is None:
                self.dismissed = self.pipe.recv()
                continue
            text = b"".join(wire.read())
            if b'"error"' in text or b'"reset"' in text:
                sys.exit(f"a socket was told {text[:300]}")
            numbers = NUMBER.findall(text)
            self.got[wire] += map(int, numbers)
            self.deliveries += len(numbers)
        return bool(ready)


def be_fans(pipe, *details):
    Fans(pipe).run(*details)


def start_fans(servers, url, people):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with theirs:
        (process := context.Process(target=be_fans, args=(theirs, url, servers.secret, people))).start()
    servers.callback(process.kill)
    return ours


def last_report(pipes):
    try:
        if all(pipe.poll(PATIENCE_SECONDS) for pipe in pipes):
            return max(pipe.recv() for pipe in pipes)
    except EOFError:
        sys.exit("some clients failed")
    sys.exit("some clients waited in vain")


def timed(servers, name, pipes, begin):
    """Prints how long the slowest client took, and the CPU that the servers spent meanwhile."""
    before, began = servers.cpu_seconds(), time.monotonic()
    begin()
    seconds = last_report(pipes) - began
    spent = ", ".join(f"{kind} {now - before[kind]:.1f}" for kind, now in servers.cpu_seconds().items())
    print(f"{name} in {seconds:.2f} s (seconds of CPU: {spent})", flush=True)


def tell(pipes):
    for pipe in pipes:
        pipe.send(True)


def main(sockets):
    processes = max(2, math.ceil(sockets / (FULLEST_SHARE * allow_most_files())))
    with Servers() as servers:
        servers.use_cluster()
        servers.environment["FEEDLINE_CELEBRITY_THRESHOLD"] = str(min(sockets, 10_000))
        (table := servers.folder / "follows.tsv").write_text(
            "".join(f"fan{n}\tstar\n" for n in range(sockets))
        )
        servers.import_follows(table)
        url = servers.start_node("--workers", str(processes), "--drain-seconds", "0")
        star = BlockingClient(url, sign_token(servers.secret, "star"), timeout_seconds=60)
        pipes = [start_fans(servers, url, range(first, sockets, processes)) for first in range(processes)]
        last_report(pipes)

        empty_kib = memory_kib([servers.nodes[0].pid])
        timed(servers, f"{sockets:,} sockets subscribed on {processes} workers", pipes, lambda: tell(pipes))
        time.sleep(HOLD_SECONDS)
        for number in range(POSTS):
            timed(
                servers,
                f"post {number + 1} reached all",
                pipes,
                lambda n=number: star.create_post(f"post {n}"),
            )
        full_kib = memory_kib([servers.nodes[0].pid])
        tell(pipes)
        last_report(pipes)
        print(f"{(full_kib - empty_kib) / sockets:.1f} KiB a socket, {full_kib / 1024:,.0f} MiB in all")


if __name__ == "__main__":
    main(int(next(filter(str.isdigit, sys.argv), 100_000)))
