"""Between datetimes and the microseconds that tables hold."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_datetime(microseconds: int) -> datetime:
    return _EPOCH + _MICROSECOND * microseconds


def to_microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND
