"""Numbered events for one channel, each its own HTTP POST, and the sockets that must get them.

Forty sockets are decoded and checked for loss, repeats and order. The rest are drained, and their bytes
compared.
"""

import random
import re
import socket
import statistics
import time
from contextlib import suppress
from functools import cache
from itertools import chain
from pydoc_data.topics import topics

from wire import Poller, Wire, dial, frame, inflate

SAMPLED, PUBLISHERS = 40, 900
WORDS = sorted(set(re.findall(r"[a-z]{2,}", " ".join(topics.values()))))
# As a field of an event, or within its text.
NUMBER = re.compile(rb'number"?:(\d+)')


def prose():
    """It compresses no better than the real thing."""
    return " ".join(random.choices(WORDS, k=14))


def _numbers(messages):
    return [int(number) for message in messages for number in NUMBER.findall(message)]


class Load:
    def __init__(self, url, wires, request, choosy=None):
        """`request` gives the POST for a number. `choosy` has the wires that are not due every event, each
        with a test of the numbers that it is due. All of those are checked, once the clock has stopped."""
        self.url, self.wires, self.request, self.choosy = url, wires, request, choosy or {}
        self.poller, self.idle, self.sent = Poller(), [], 0
        for wire in wires:
            self.poller.add(wire.socket, wire)

    def close(self):
        self.poller.close()

    def trial(self, rate, seconds):
        """The p99 from when each event was due, and the bytes of a delivery. None if it fell behind."""
        count, first = round(rate * seconds), self.sent
        self.sent += count
        requests = [self.request(number) for number in reversed(range(first, self.sent))]
        # These go first, since the server drops a connection that never asks for anything.
        unused = [dial(self.url) for _ in range(min(count, PUBLISHERS) - len(self.idle))]
        for publisher in unused:
            self.poller.add(publisher, publisher)
        # Drained sockets cannot see pings, so all give a sign of life.
        for wire in self.wires:
            wire.socket.send(frame(b"", opcode=10))
            wire.bytes_read = 0
        time.sleep(0.5)

        plain = [wire for wire in self.wires if wire not in self.choosy]
        numbers = {wire: [] for wire in random.sample(plain, SAMPLED)}
        recorded = {wire: [] for wire in self.choosy}
        delays, sink = [], bytearray(1 << 22)
        began = heard = time.monotonic()
        while len(delays) < count * SAMPLED or time.monotonic() < heard + 0.3:
            for ready in self.poller.ready():
                if ready in numbers:
                    found = _numbers(ready.read())
                    heard = time.monotonic()
                    numbers[ready] += found
                    delays += [heard - began - (number - first) / rate for number in found]
                elif ready in recorded:
                    recorded[ready].append(ready.socket.recv(1 << 16))
                elif isinstance(ready, Wire):
                    ready.bytes_read += ready.socket.recv_into(sink, 0, socket.MSG_TRUNC)
                else:
                    self._take_answer(ready)
            elapsed = time.monotonic() - began
            while requests and (free := unused or self.idle) and (count - len(requests)) / rate <= elapsed:
                free.pop().sendall(requests.pop())
            if elapsed > seconds + 2:
                return None

        (order, *orders), sizes = numbers.values(), [wire.bytes_read for wire in plain]
        if sorted(order) != list(range(first, self.sent)) or any(each != order for each in orders):
            raise SystemExit("events were lost, repeated or out of order")
        if min(sizes) < 0.7 * statistics.median(sizes):
            raise SystemExit("a drained socket got too few bytes")
        # They share most of their frames.
        inflate_once, numbers_once = cache(inflate), cache(lambda message: _numbers([message]))
        for wire, is_due in self.choosy.items():
            messages = wire.messages(b"".join(recorded.pop(wire)), inflate_once)
            _check(wire, [*chain.from_iterable(map(numbers_once, messages))], list(filter(is_due, order)))
        return sorted(delays)[len(delays) * 99 // 100], statistics.mean(sizes) / count

    def _take_answer(self, publisher):
        if (answer := publisher.recv(1 << 16)).startswith(b"HTTP/1.1 201"):
            self.idle.append(publisher)
        elif not answer and publisher in self.idle:
            # The server drops a connection that stays silent, and this one had nothing in flight.
            self.idle.remove(publisher)
            publisher.close()
        elif not answer or answer.startswith(b"HTTP/"):
            raise SystemExit(f"a publish failed: {answer[:200]}")


def _check(wire, got, due):
    # Its turn in the last round may have come after that of all the sampled.
    wire.socket.settimeout(2)
    with suppress(TimeoutError):
        while len(got) < len(due):
            got += _numbers(wire.read())
    wire.socket.setblocking(False)
    if not set(got) <= set(due):
        raise SystemExit("a socket got an event that is hidden from it")
    if got != due:
        raise SystemExit("events were lost, repeated or out of order where some are hidden")


def fastest(open_load, on_trial=lambda rate, p99: None):
    """The most events a second with p99 under 500 ms, and the bytes of a delivery at that rate.

    The rate is doubled until it fails, then narrowed to within 15%. A server that failed is replaced.
    """
    held, failed, rate, size = 0, None, 200, 0
    while not failed or failed > max(1.15 * held, 1):
        with open_load() as load:
            load.trial(4, 1)
            while not failed or failed > 1.15 * held:
                if result := load.trial(rate, 4):
                    on_trial(rate, result[0])
                if passed := result and result[0] < 0.5:
                    held, size = rate, result[1]
                else:
                    failed = rate
                rate = (held + failed) / 2 if failed else 2 * held
                if not passed:
                    break
    return held, size
