"""How long to wait before trying again."""

import random

_FIRST_SECONDS = 0.1
_LONGEST_SECONDS = 10


def pause_seconds(failures: int, retry_after: str | None = None) -> float:
    """Grows with the failures in a row, and is random, so that clients do not come back together."""
    longest = min(_FIRST_SECONDS * 2 ** min(failures, 10), _LONGEST_SECONDS)
    asked = int(retry_after) if retry_after and retry_after.isdecimal() else 0
    return asked + random.uniform(longest / 2, longest)
