"""The `feedline` command as the soak runs it. At SIGUSR1 it prints how many allocations are live.

Its caches are small. At their real sizes they would take days to fill, and meanwhile look like a leak.
"""

import gc
import signal
import sys
from unittest.mock import patch

from feedline.feeds import memory, snapshots
from feedline.server.cli import main


def count_blocks(*_):
    gc.collect()
    print(sys.getallocatedblocks(), flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, count_blocks)
    with patch.multiple(memory, _MIB=1 << 11, _MAX_STAMPS=100), patch.multiple(snapshots, _MAX_ENTRIES=50):
        main()
