"""A loopback proxy that fails on cue, as the network before a node does."""

import asyncio
import contextlib
import re

_REQUEST_LINE = re.compile(rb"([A-Z]+) (/[^ ?]*)\S* HTTP/1\.1\r\n")

# The node gets the request and acts on it, and the connection ends in place of its answer.
LOSE_ANSWER = object()


def answer(status, body="", **headers):
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
    return f"HTTP/1.1 {status} X\r\n{''.join(lines)}Content-Length: {len(body)}\r\n\r\n{body}".encode()


class Gateway:
    def __init__(self, url):
        # One is used up by each request: LOSE_ANSWER, or the bytes to send in the node's place.
        self.faults = []
        # The method and path of each request, and the time at which it came.
        self.requests, self.times = [], []
        self.connections = 0
        self._target_port = int(url.rpartition(":")[2])
        self._tasks = []
        self.port = 0

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", self.port)
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await self.cut()

    async def cut(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, from_client, to_client):
        self.connections += 1
        self._tasks.append(asyncio.create_task(self._carry(from_client, to_client)))

    async def _carry(self, from_client, to_client):
        fault = None

        async def downward():
            with contextlib.suppress(OSError), contextlib.closing(to_client):
                while (data := await from_node.read(1 << 16)) and fault is not LOSE_ANSWER:
                    to_client.write(data)

        with contextlib.suppress(OSError), contextlib.closing(to_client):
            from_node, to_node = await asyncio.open_connection("127.0.0.1", self._target_port)
            self._tasks.append(asyncio.create_task(downward()))
            with contextlib.closing(to_node):
                while data := await from_client.read(1 << 16):
                    if line := _REQUEST_LINE.match(data):
                        self.requests.append((line[1].decode(), line[2].decode()))
                        self.times.append(asyncio.get_running_loop().time())
                        fault = self.faults.pop(0) if self.faults else None
                        if isinstance(fault, bytes):
                            to_client.write(fault)
                    if not isinstance(fault, bytes):
                        to_node.write(data)
