"""A bare HTTP load: a few connections, each with one request in flight."""

import itertools
import re
import time
from contextlib import closing
from typing import NamedTuple

from wire import Poller, dial

_LENGTH = re.compile(rb"\r\nContent-Length: (\d+)")


class Figures(NamedTuple):
    count: int
    rate: float
    median_ms: float
    p99_ms: float


class _Line:
    def __init__(self, url, number):
        self.socket = dial(url, number)

    def ask(self, request):
        self.asked_at, self.answer = time.perf_counter(), b""
        self.socket.sendall(request)

    def body(self):
        """None until all of it has come."""
        if not (data := self.socket.recv(1 << 20)):
            raise SystemExit("the server closed a connection")
        self.answer += data
        if (end := self.answer.find(b"\r\n\r\n")) < 0:
            return None
        if not self.answer.startswith(b"HTTP/1.1 2"):
            raise SystemExit(f"a request was refused: {self.answer[:600]}")
        length = _LENGTH.search(self.answer, 0, end)
        return (
            self.answer[end + 4 :] if len(self.answer) - end - 4 == int(length[1] if length else 0) else None
        )


def hammer(url, requests, is_right, *, connections=64, seconds=4):
    """Sends `requests` until they or the time run out. `is_right` is given each answer's body."""
    requests, delays, in_flight = iter(requests), [], 0
    with closing(Poller()) as poller:
        lines = [_Line(url, number) for number in range(connections)]
        began = time.perf_counter()
        for line, request in zip(lines, itertools.islice(requests, connections), strict=False):
            poller.add(line.socket, line)
            line.ask(request)
            in_flight += 1
        while in_flight:
            for line in poller.ready():
                if (body := line.body()) is None:
                    continue
                if not is_right(body):
                    raise SystemExit(f"a wrong answer: {body[:300]}")
                delays.append((now := time.perf_counter()) - line.asked_at)
                if now < began + seconds and (request := next(requests, None)):
                    line.ask(request)
                else:
                    in_flight -= 1
    count = len(delays)
    delays.sort()
    return Figures(count, count / (now - began), delays[count // 2] * 1e3, delays[count * 99 // 100] * 1e3)
