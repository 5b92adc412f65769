"""The shapes of accepted answers, reputation and vote rings."""

from typing import Literal

from msgspec import Struct

from .models import Input, Paging, Reference, Time

Reason = Literal["votes", "accepted"]
RingStatus = Literal["open", "reversing", "reversed", "dismissed"]


class Acceptance(Input):
    """Null takes it back."""

    comment_id: Reference | None


class ReputationEntry(Struct):
    """`comment_id` is null if the post itself earned the points."""

    id: str
    reason: Reason
    points: int
    post_id: str
    comment_id: str | None
    created_at: Time


class Ring(Struct):
    """`votes` counts the members' upvotes for each other, as a search last saw them."""

    id: str
    status: RingStatus
    members: list[str]
    votes: int
    found_at: Time


class RingPaging(Paging, frozen=True):
    status: RingStatus | None = None
