import pytest
from feedline.clients import FeedlineError

from ..support.sockets import summary


async def test_an_event_stream_resumes_by_last_event_id(site):
    ann, socket = site.client("ann"), await site.socket("ann")
    start = await socket.subscribe("home")
    stream = await site.event_stream("ann", "home")
    assert stream.response.content_type == "text/event-stream"
    assert stream.last_event_id == start

    await ann.create_post("one\n\ndata: two\r\nid: 3")
    assert await stream.take("home", 1) == await socket.take("home", 1)
    await stream.drop()
    await ann.create_post("while away")

    # A browser reconnects to the same URL, so the header must win over `since`.
    resumed = await site.event_stream("ann", "home", stream.last_event_id, query={"since": start})
    assert summary(await resumed.take("home", 1)) == ["while away"]
    from_start = await site.event_stream("ann", "home", query={"since": start})
    assert await from_start.take("home", 2) == await socket.take("home", 2)


async def test_a_bad_request_gets_a_status(site):
    for channel, position, status, code in [
        ("nope", None, 400, "invalid_channel"),
        ("home", "forged", 400, "invalid_position"),
        ("all", None, 403, "forbidden"),
    ]:
        with pytest.raises(FeedlineError) as refusal:
            await site.event_stream("ann", channel, position)
        assert (refusal.value.status, refusal.value.code) == (status, code)


async def test_an_event_stream_ends_with_its_subscription(site):
    stream = await site.event_stream("ann", "user:bob")
    await site.client("bob").block("ann")
    assert await stream.closed() == 4201
    assert summary(stream.messages) == ["reply", "unsubscribed", "close"]
