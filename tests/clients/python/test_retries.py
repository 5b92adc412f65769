import asyncio

import pytest
from feedline.clients import Client, FeedlineError

from ...support.gateway import LOSE_ANSWER, answer
from ...support.processes import free_port
from ...support.requests import refusal
from ...support.site import until

UNAVAILABLE = '{"error": {"code": "unavailable", "message": "the database did not answer"}}'


async def test_a_lost_answer_writes_once(site, gateway, connect):
    ann = connect(gateway.url, site.token("ann"))
    gateway.faults = [LOSE_ANSWER, LOSE_ANSWER]
    post = await ann.create_post("once")
    assert gateway.requests == [("POST", "/v1/posts")] * 3
    twin = await ann.create_post("once")
    assert (await ann.home()).items == [twin, post]

    gateway.faults = [LOSE_ANSWER]
    await ann.delete_post(post.id)
    assert not gateway.faults and (await ann.home()).items == [twin]


async def test_silence_is_timed_out_and_retried(site, gateway, connect):
    gateway.faults = [b""]
    assert await connect(gateway.url, site.token("ann"), timeout_seconds=0.3).create_post("once")
    assert len(gateway.requests) >= 2 and len((await site.client("ann").home()).items) == 1


async def test_retry_after_is_honoured_and_a_proxys_error_is_retried(site, gateway, connect, caplog):
    gateway.faults = [answer(503, UNAVAILABLE, Retry_After=1), answer(502, "<h1>Bad Gateway</h1>")]
    await connect(gateway.url, site.token("ann")).create_post("x")
    assert len(gateway.times) == 3 and gateway.times[1] - gateway.times[0] >= 1
    assert "the database did not answer; trying again" in caplog.text


async def test_retrying_is_bounded(site, gateway, connect):
    ann = connect(gateway.url, site.token("ann"), retry_seconds=0.5)
    gateway.faults = [answer(503, UNAVAILABLE)] * 100
    assert await refusal(ann.home()) == (503, "unavailable")
    assert len(gateway.requests) <= 4

    gateway.faults = [answer(503, UNAVAILABLE, Retry_After=3600)]
    assert await refusal(ann.home()) == (503, "unavailable")


async def test_an_outage_after_a_first_success_is_waited_out(site, gateway, connect, caplog):
    ann = connect(gateway.url, site.token("ann"))
    await ann.home()
    await gateway.__aexit__()
    writing = asyncio.ensure_future(ann.create_post("patient"))
    await until(lambda: "trying again" in caplog.text)
    await gateway.__aenter__()
    assert (await writing).body == "patient"


async def test_a_connection_closed_while_idle_costs_no_retry(site, gateway, connect):
    ann = connect(gateway.url, site.token("ann"), retry_seconds=0)
    await ann.home()
    await gateway.cut()
    await site.client("ann").home()
    assert await ann.create_post("x")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (answer(200, "<html>"), "its answer is not Feedline's"),
        (answer(200), "its answer is not Feedline's"),
        (answer(404, "No such page"), "status 404 and 'No such page'"),
        (answer(301, Location="/elsewhere"), "status 301 and a redirect"),
    ],
)
async def test_another_kind_of_server_is_named_at_once(site, gateway, connect, fault, cause):
    gateway.faults = [fault]
    with pytest.raises(FeedlineError, match=f"no Feedline server answered at {gateway.url}: .*{cause}"):
        await connect(gateway.url, site.token("ann")).create_post("x")
    assert len(gateway.requests) == 1


async def test_a_wrong_url_fails_at_once(connect, caplog):
    assert await refusal(connect(f"http://127.0.0.1:{free_port()}").home()) == (None, "unreachable")
    assert not caplog.records
    for url in "127.0.0.1:8080", "ws://127.0.0.1", "http://", "http://127.0.0.1:port", "":
        with pytest.raises(FeedlineError, match="is not a server's address"):
            connect(url)


async def test_a_refused_token_is_replaced_once(site, gateway, connect):
    good, expired = site.token("ann"), site.token("ann", ttl_seconds=-5)
    assert await refusal(connect(gateway.url, expired).home()) == (401, "token_expired")
    assert await refusal(connect(gateway.url, lambda: expired).home()) == (401, "token_expired")
    assert len(gateway.requests) == 1 + 2

    # Two tokens must do for all three calls. The good one is as a file would hold it.
    ann = connect(gateway.url, [good + "\n", expired].pop)
    for _ in range(3):
        await ann.create_post("x")
    assert len((await ann.home()).items) == 3


async def test_calls_share_one_fetch_of_a_token_and_its_failure(site):
    outcomes = [site.token("ann"), OSError("the issuer is down")]

    async def fetch():
        await asyncio.sleep(0)
        if isinstance(outcome := outcomes.pop(), Exception):
            raise outcome
        return outcome

    async with Client(site.url, fetch) as ann:
        failures = await asyncio.gather(*(ann.home() for _ in range(5)), return_exceptions=True)
        assert {str(each) for each in failures} == {"the issuer is down"}
        await asyncio.gather(*(ann.home() for _ in range(5)))
