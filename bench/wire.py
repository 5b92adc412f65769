"""A bare WebSocket client. A library's would cost more than the server under test does."""

import json
import os
import resource
import select
import socket
import struct
import zlib
from contextlib import contextmanager
from urllib.parse import urlsplit

import msgpack

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]


def allow_most_files():
    """Returns how many that is."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most


@contextmanager
def on_server_core():
    """Processes started inside share one core. Afterwards this one has the other to itself."""
    allow_most_files()
    os.sched_setaffinity(0, {SERVER_CORE})
    yield
    os.sched_setaffinity(0, {LOAD_CORE})


def frame(payload, opcode=1):
    """Masked with zeros, which leaves the payload as it is."""
    size = len(payload)
    length = bytes([0x80 | size]) if size < 126 else struct.pack("!BH", 0xFE, size)
    return bytes([0x80 | opcode]) + length + bytes(4) + payload


def inflate(payload):
    return zlib.decompressobj(-15).decompress(payload + b"\0\0\xff\xff")


def command(op, **fields):
    return frame(json.dumps({"op": op, **fields}).encode())


def packed_command(op, **fields):
    return frame(msgpack.packb({"op": op, **fields}), opcode=2)


def http_request(method, path, token, body):
    head = f"{method} {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n"
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def dial(url, number=0):
    """From one of many loopback addresses, as real clients come from many hosts."""
    source = f"127.1.{number // 250 % 250}.{number % 250 + 1}", 0
    connection = socket.create_connection(("127.0.0.1", urlsplit(url).port), 30, source)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return connection


def _greeting(token, channel, packed):
    encode = packed_command if packed else command
    commands = [encode("hello", token=token)] if token else []
    return [*commands, encode("subscribe", channel=channel)] if token and channel else commands


class Wire:
    """Offers deflate, as browsers do. With a token it says hello, and subscribes to any channel."""

    def __init__(self, url, number, token=None, channel=None, *, packed=False):
        self._knock(url, number, packed)
        self._enter()
        requests = _greeting(token, channel, packed)
        self.socket.sendall(b"".join(requests))
        self._await_replies(len(requests), packed)

    @classmethod
    def crowd(cls, url, tokens, channel, *, packed=False):
        """One for each token. They come together, which is several times quicker."""
        commands = {n: b"".join(_greeting(token, channel, packed)) for n, token in enumerate(tokens)}
        wires = cls.rush(url, commands, packed=packed)
        for wire in wires:
            wire._await_replies(2, packed)
        return wires

    @classmethod
    def rush(cls, url, commands, *, packed=False):
        """One for each number in `commands`, which it sends without waiting for the replies."""
        wires, numbers = [cls.__new__(cls) for _ in commands], list(commands)
        # So many at a time fit in the listener's backlog.
        for start in range(0, len(wires), 2_000):
            group = list(zip(wires[start:], numbers[start : start + 2_000], strict=False))
            for wire, number in group:
                wire._knock(url, number, packed)
            for wire, number in group:
                wire._enter()
                wire.socket.sendall(commands[number])
        return wires

    def _knock(self, url, number, packed):
        headers = b"Sec-WebSocket-Protocol: feedline.msgpack\r\n" if packed else b""
        self.socket = dial(url, number)
        self.socket.sendall(
            b"GET /v1/stream HTTP/1.1\r\nHost: bench\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
            b"Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n%b\r\n" % headers
        )

    def _enter(self):
        answer = b""
        while b"\r\n\r\n" not in answer:
            answer += self._receive()
        if not answer.startswith(b"HTTP/1.1 101"):
            raise SystemExit(f"the handshake was refused: {answer[:200]}")
        self._unread = answer.partition(b"\r\n\r\n")[2]
        self.bytes_read = 0

    def _await_replies(self, count, packed):
        self.expect(b"\xa2ok\xc3" if packed else b'"ok":true', count)
        self.socket.setblocking(False)

    def _receive(self):
        if data := self.socket.recv(1 << 18):
            return data
        raise SystemExit("the server closed a socket")

    def expect(self, text, times):
        """Reads until `text` has come that often."""
        while times > 0:
            messages = b"".join(self.read())
            if b'"error"' in messages or b"\xa5error" in messages:
                raise SystemExit(f"a socket was told {messages[:300]}")
            times -= messages.count(text)
        if times:
            raise SystemExit(f"a socket got {text} too often")

    def read(self):
        return self.messages(self._receive())

    def messages(self, data, inflate=inflate):
        """Those that these bytes complete. Neither server under test fragments them."""
        self.bytes_read += len(data)
        data, at, messages = self._unread + data, 0, []
        while at + 2 <= len(data):
            size, start = data[at + 1], at + 2
            if size >= 126:
                start += 2 if size == 126 else 8
                size = int.from_bytes(data[at + 2 : start])
            if start + size > len(data):
                break
            payload = data[start : start + size]
            if data[at] & 0x40:
                payload = inflate(payload)
            if not data[at] & 0x08:
                messages.append(payload)
            elif data[at] & 0x0F == 9:
                self.socket.send(frame(payload, opcode=10))
            elif data[at] & 0x0F == 8:
                raise SystemExit(f"the server closed a socket: {payload[2:].decode()}")
            at = start + size
        self._unread = data[at:]
        return messages


class Poller(dict):
    """Sockets, each with whatever its owner wants back when it can be read."""

    def __init__(self):
        self._epoll = select.epoll()
        self._sockets = []

    def add(self, connection, value):
        self[connection.fileno()] = value
        self._epoll.register(connection, select.EPOLLIN)
        self._sockets.append(connection)

    def ready(self, seconds=0.001):
        return [self[descriptor] for descriptor, _ in self._epoll.poll(seconds, 64)]

    def close(self):
        for closable in *self._sockets, self._epoll:
            closable.close()
