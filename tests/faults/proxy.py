"""A loopback proxy that can slow a connection, or stop carrying it without closing it."""

import asyncio
import contextlib


class Wire:
    """One connection through the proxy."""

    def __init__(self, delay_seconds):
        self._delay_seconds = delay_seconds
        # All that the client has sent.
        self.sent = bytearray()
        self._carrying = asyncio.Event()
        self._carrying.set()

    def stall(self):
        self._carrying.clear()

    def resume(self):
        self._carrying.set()

    async def carry(self, reader, writer, passing=None):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(1 << 16):
                if passing and self._carrying.is_set():
                    self.sent += data
                    if (count := passing(self, data)) is not None:
                        self.stall()
                        writer.write(data[:count])
                        data = data[count:]
                if self._delay_seconds:
                    await asyncio.sleep(self._delay_seconds)
                await self._carrying.wait()
                writer.write(data)
            await self._carrying.wait()


class Proxy:
    def __init__(self, target_port, delay_seconds=0):
        self.wires = []
        # Given a wire and what its client has just sent, says how many bytes pass before the wire
        # stalls, or None to go on.
        self.stall_after = lambda wire, data: None
        self._target_port = target_port
        self._delay_seconds = delay_seconds
        self._tasks = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def before(self, url):
        """The server's URL, by way of this proxy."""
        return url.replace(f":{self._target_port}", f":{self.port}")

    async def _serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target_port)
        self.wires.append(wire := Wire(self._delay_seconds))
        upward = wire.carry(from_client, to_server, lambda *seen: self.stall_after(*seen))
        self._tasks += map(asyncio.create_task, (upward, wire.carry(from_server, to_client)))
