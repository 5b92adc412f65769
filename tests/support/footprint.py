"""What a process holds, as Linux counts it."""

import resource
from pathlib import Path


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))
