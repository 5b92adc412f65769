"""Turns what was sent into an image that is safe to keep, or refuses it.

Each gets a process of its own. A thread could not be stopped, would hold the GIL in some codecs, and would
take the node with it if a decoder crashed.
"""

import asyncio
import json
import signal
import subprocess
import sys
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, NamedTuple
from weakref import WeakValueDictionary

from ...protocol.errors import Refusal

_PROGRAM = Path(__file__).with_name("redraw.py")
_MAX_SECONDS = 30
# Each may take half a gigabyte, at the default limit on pixels.
_AT_ONCE = 2


class Picture(NamedTuple):
    extension: str
    width: int
    height: int


class Redrawer:
    def __init__(self, max_pixels: int) -> None:
        self._command = [sys.executable, "-P", _PROGRAM, str(max_pixels), str(_MAX_SECONDS)]
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._users = WeakValueDictionary[str, asyncio.Lock]()

    @asynccontextmanager
    async def turn(self, user: str) -> AsyncGenerator[None]:
        """A user holds or awaits only one turn, so nobody waits behind all of another's images."""
        async with self._users.setdefault(user, asyncio.Lock()), self._turns:
            yield

    async def redraw(self, source: IO[bytes], target: IO[bytes]) -> Picture:
        """For the holder of a turn."""
        ended = await asyncio.to_thread(self._run, source, target)
        if ended.returncode == -signal.SIGALRM:
            raise Refusal("too_large", f"the image takes more than {_MAX_SECONDS} seconds to process")
        if ended.returncode:
            raise RuntimeError(f"redrawing ended with status {ended.returncode}: {ended.stderr[-2_000:]!r}")
        # A codec may have printed warnings before it.
        report = json.loads(ended.stderr.splitlines()[-1])
        if "code" in report:
            raise Refusal(**report)
        return Picture(**report)

    def _run(self, source: IO[bytes], target: IO[bytes]) -> subprocess.CompletedProcess[bytes]:
        source.flush()
        # In a session of its own, a Ctrl-C that drains the node does not reach it.
        return subprocess.run(
            self._command, stdin=source, stdout=target, stderr=subprocess.PIPE, start_new_session=True
        )
