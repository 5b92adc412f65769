"""The shapes of views."""

from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from .models import Input


class Ping(Input):
    """`seconds` is all that has been watched since this playback began, so a ping is safe to repeat."""

    seconds: Annotated[float, Meta(ge=0)] | None = None


class PingReceipt(Struct):
    """Once it `qualifies`, a player need send no more. The viewer may have been counted already."""

    qualifies: bool


class DayOfViews(Struct):
    """A UTC day. `dropped` views are those of implausible viewers, and are in neither other figure."""

    day: date
    views: int
    viewers: int
    dropped: int
    final: bool


class ViewFigures(Struct):
    """`views` is the sum over all days. `days` holds the newest first, and at most a year's."""

    views: int
    days: list[DayOfViews]


class ViewsQuery(Struct, frozen=True):
    before: date | None = None
