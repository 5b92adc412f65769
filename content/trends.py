"""Votes that decay with age.

Rather than old votes shrinking, new ones grow: a vote weighs twice as much as one cast a half-life before.
That gives the same order at any moment, so a rank changes only with a vote. An item's trend is the sum of
its votes' weights. It is a whole number of any size, since with floats a fresh vote that was taken back
would carry the old ones away in its rounding.
"""

import math

# Two weeks. 900 votes spread over three years then weigh as much as 17 fresh ones.
_HALF_LIFE_HOURS = 14 * 24
_HOUR_MICROSECONDS = 3_600_000_000
_GROWTH = [round(2 ** (16 + hour / _HALF_LIFE_HOURS)) for hour in range(_HALF_LIFE_HOURS)]
_SCALE = 10**9


def weight(cast_at: int) -> int:
    half_lives, hour = divmod(cast_at // _HOUR_MICROSECONDS, _HALF_LIFE_HOURS)
    return _GROWTH[hour] << half_lives


def rank(trend: int) -> int:
    size = round(_SCALE * math.log2(abs(trend) + 1))
    return size if trend > 0 else -size


def packed(trend: int) -> str:
    """Without its trailing zeros, it grows by one character for each eight weeks that its votes span."""
    zeros = (trend & -trend).bit_length() - 1
    return f"{trend >> zeros:x}p{zeros}" if trend else ""


def unpacked(text: str) -> int:
    digits, _, zeros = text.partition("p")
    return int(digits, 16) << int(zeros) if text else 0
