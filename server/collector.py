"""How Feedline's processes run Python's collector of cycles. Nearly all their objects free themselves."""

import asyncio
import atexit
import gc
import resource
import sys
from contextlib import suppress
from pathlib import Path

_YOUNG_OBJECTS = 20_000
_YOUNG_SECONDS = 0.5
_WEIGH_SECONDS = 10
# Full caches and 20,000 sockets stay under both of these.
_FILLING_BLOCKS, _FILLING_BYTES = 4_000_000, 512 << 20
_NEVER = 2**31 - 1
_MEMORY_FILE = Path("/proc/self/statm")


def tune() -> None:
    """Called before the large imports, which would otherwise set off hundreds of collections."""
    gc.set_threshold(_YOUNG_OBJECTS, 20, 20)
    # Python would take every module apart as it exits, which is a fifth of a short command's time.
    atexit.register(gc.freeze)


def keep_pauses_short() -> None:
    """For a server, once it has started. Each object is looked at soon after it is made, among few others,
    and after that only if the heap grows."""
    # What start-up made is never garbage.
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, 1, _NEVER)
    _collect_young()
    _collect_all_above(_FILLING_BLOCKS, _FILLING_BYTES)


def _collect_young() -> None:
    """Python counts objects made less objects freed. Where new sockets and cache entries replace old ones,
    it would let them all gather for one long pause."""
    gc.collect(1)
    asyncio.get_running_loop().call_later(_YOUNG_SECONDS, _collect_young)


def _collect_all_above(blocks: int, size_bytes: int) -> None:
    """So old garbage never much outweighs what was alive, and a heap that holds steady is never walked.
    Blocks alone would miss large buffers, and bytes alone would creep, since little memory is given back."""
    # With no descriptor free the heap cannot be weighed, and the next try must still come.
    with suppress(OSError):
        if sys.getallocatedblocks() > blocks or resident_bytes() > size_bytes:
            gc.collect()
            blocks = max(_FILLING_BLOCKS, 2 * sys.getallocatedblocks())
            size_bytes = max(_FILLING_BYTES, 2 * resident_bytes())
    asyncio.get_running_loop().call_later(_WEIGH_SECONDS, _collect_all_above, blocks, size_bytes)


def resident_bytes() -> int:
    if _MEMORY_FILE.exists():
        return int(_MEMORY_FILE.read_bytes().split()[1]) * resource.getpagesize()
    # macOS tells only the peak.
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
