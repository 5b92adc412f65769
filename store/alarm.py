"""Wakes a loop of background work."""

import asyncio


class Alarm:
    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, seconds: float) -> None:
        """Returns once it has rung since the last wait, or after this long. Other tasks always get a turn."""
        if self._rung.is_set():
            await asyncio.sleep(0)
        else:
            timer = asyncio.get_running_loop().call_later(seconds, self.ring)
            try:
                await self._rung.wait()
            finally:
                timer.cancel()
        self._rung.clear()
