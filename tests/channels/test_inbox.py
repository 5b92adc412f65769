"""When what came from Redis can be trusted."""

import pytest
from feedline.channels.inbox import SILENCE_SECONDS, Inbox
from feedline.channels.lanes import Lanes, Mark, pack
from feedline.protocol.position import Position
from feedline.store.log import Event

ONE, TWO = Lanes("test", 2).shared


def mark(inbox, lane, after, through, now=0):
    inbox.mark(lane, Mark(Position(after, 0), Position(through, 0)), now)


@pytest.fixture
def inbox():
    """Both lanes are marked through 10, where it began to listen."""
    inbox = Inbox([ONE, TWO])
    inbox.hears_after(10)
    for lane in ONE, TWO:
        mark(inbox, lane, 10, 10)
    return inbox


@pytest.mark.parametrize(
    ("marks", "trusted"),
    [
        pytest.param([(10, 12), (12, 15)], True, id="in order"),
        pytest.param([(10, 12), (10, 12), (11, 15)], True, id="repeated and overlapping"),
        pytest.param([(10, 15), (3, 4)], True, id="a stale holder's"),
        pytest.param([(10, 12), (13, 15)], False, id="a gap"),
    ],
)
def test_marks_are_joined(inbox, marks, trusted):
    for after, through in marks:
        mark(inbox, ONE, after, through)
    assert inbox.carries(10, 0) is trusted
    assert inbox.carries(13, 0)


def test_events_wait_for_the_slowest_lane(inbox):
    inbox.add("a", pack([9, 11, 13]))
    inbox.add("b", pack([9, 11, 13]))
    mark(inbox, ONE, 10, 13)
    assert inbox.release(10) is None

    mark(inbox, TWO, 10, 12)
    assert inbox.release(10) == ([((11,), ["a", "b"])], Position(12, 0))
    inbox.forget(12)
    mark(inbox, TWO, 12, 13)
    assert inbox.release(12) == ([((13,), ["a", "b"])], Position(13, 0))


def test_a_lane_that_is_silent_or_goes_backwards_is_not_waited_for(inbox):
    later = SILENCE_SECONDS + 1
    mark(inbox, ONE, 10, 10, later)
    assert not inbox.carries(10, later)
    mark(inbox, TWO, 5, 6, later)
    assert not inbox.carries(10, later)
    mark(inbox, TWO, 6, 10, later)
    assert inbox.carries(10, later)


def test_a_lane_far_behind_what_the_log_has_given_is_not_waited_for(inbox):
    mark(inbox, ONE, 10, 50_000)
    mark(inbox, TWO, 10, 110)
    assert not inbox.carries(50_000, 0)
    mark(inbox, TWO, 110, 49_990)
    assert inbox.carries(50_000, 0)


def test_marks_do_not_vouch_for_a_time_when_nobody_listened(inbox):
    inbox.went_deaf()
    for lane in ONE, TWO:
        mark(inbox, lane, 10, 20)
    assert not inbox.carries(20, 0)
    inbox.hears_after(15)
    assert not inbox.carries(14, 0) and inbox.carries(15, 0)


def test_what_overflows_is_left_to_the_log(inbox):
    for seq in range(11, 76):
        inbox.add("a", pack([Event(seq, 0, "message", ["a"], data=bytes(1 << 20))]))
    for lane in ONE, TWO:
        mark(inbox, lane, 10, 75)
    assert not inbox.carries(73, 0) and inbox.carries(74, 0)
    assert [event.seq for events, _ in inbox.release(10).deliveries for event in events] == [75]


def test_one_payload_on_very_many_routes_overflows_too(inbox, monkeypatch):
    monkeypatch.setattr("feedline.channels.inbox._MAX_WAITING_BYTES", 50_000)
    payload = pack([Event(11, 0, "message", ["a"])])
    for number in range(1_000):
        inbox.add(f"follower:{number}", payload)
    assert not inbox.carries(10, 0) and inbox.carries(11, 0)
