"""How items are ranked. Ranks are integers, so that every node and database compares them alike."""

import math

from ..store.transaction import SERIAL_BITS
from . import trends

_SCALE = 10**9
# Ten times the score is worth this much time.
_HOT_MILLISECONDS = 45_000_000
# For 80% confidence.
_Z = 1.281551565545

# Where an item stands in an order: its rank and then its id, highest first.
Place = tuple[int, int]
# Before every item.
START: Place = (2**63 - 1, 2**63 - 1)


def score(item: int, ups: int, downs: int) -> int:
    return ups - downs


def hot(item: int, ups: int, downs: int) -> int:
    votes = math.copysign(math.log10(max(abs(ups - downs), 1)), ups - downs)
    return round(votes * _SCALE) + (item >> SERIAL_BITS) * _SCALE // _HOT_MILLISECONDS


def best(item: int, ups: int, downs: int) -> int:
    """The lower bound of the Wilson interval for the share of ups."""
    if not ups:
        # The bound is 0 for all of these, but one that is only voted down belongs below a new one.
        return -downs
    total, share = ups + downs, ups / (ups + downs)
    spread = _Z * math.sqrt(share * (1 - share) / total + _Z**2 / (4 * total**2))
    return round(_SCALE * (share + _Z**2 / (2 * total) - spread) / (1 + _Z**2 / total))


def of_comment(item: int, ups: int, downs: int, trend: int) -> dict[str, int | str]:
    """As its row stores them."""
    return {
        "best": best(item, ups, downs),
        "score": score(item, ups, downs),
        "trending": trends.rank(trend),
        "trend": trends.packed(trend),
    }


# By the column that stores each.
RANKS = {"score": score, "hot": hot, "best": best}
