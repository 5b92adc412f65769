"""How a post ranks whatever the query, in points. One point is a doubling of its score."""

import math

from ...store.transaction import SERIAL_BITS

_ACCEPTED_POINTS = 1.5
_POINTS_A_DOUBLING_OF_VIEWS = 0.25
_POINTS_A_YEAR = 0.5
_YEAR_MS = 365 * 24 * 3600 * 1_000

# A key is a standing and then a number that makes it unique. The best has the lowest.
_NUMBER_BITS = 40
_LAST_NUMBER = (1 << _NUMBER_BITS) - 1
_STEPS_A_POINT = 1 << 15
_TOP_POINTS = 192


def merit(score: int, views: int, accepted: bool) -> float:
    by_votes = math.copysign(math.log2(1 + abs(score)), score)
    return by_votes + _POINTS_A_DOUBLING_OF_VIEWS * math.log2(1 + max(views, 0)) + _ACCEPTED_POINTS * accepted


def recency(post: int) -> float:
    """The new gain instead of the old losing, so no rank changes as time passes."""
    return _POINTS_A_YEAR * (post >> SERIAL_BITS) / _YEAR_MS


def key(points: float, number: int) -> int:
    return int((_TOP_POINTS - points) * _STEPS_A_POINT) << _NUMBER_BITS | _LAST_NUMBER - number


def number_in(key: int) -> int:
    return _LAST_NUMBER - (key & _LAST_NUMBER)
