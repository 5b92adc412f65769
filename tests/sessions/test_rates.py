import asyncio
from ipaddress import ip_network

import click
import pytest
from click.testing import CliRunner
from feedline.clients import Client
from feedline.protocol.errors import RateLimited
from feedline.server.cli.access_flags import access_flags
from feedline.sessions.access import rates
from feedline.sessions.access.addresses import client_address, network_of
from feedline.sessions.access.caller import SIGNED_OUT
from feedline.sessions.access.rates import Rates
from feedline.sessions.access.settings import AccessSettings, Rate
from websockets.exceptions import InvalidStatus

from ..support.redis import Redis
from ..support.requests import refusal, send
from ..support.site import until
from .test_commands import code_of

LIMITED = 429, "rate_limited"
# None of it comes back while a test runs.
THREE = Rate(3, 3_000)
ANN = SIGNED_OUT._replace(user="ann")
only_sqlite = pytest.mark.parametrize("deployment", ["sqlite"])


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path) as server:
        yield server


@only_sqlite
async def test_every_kind_of_search_is_limited(start_site):
    site = await start_site(public=True, access=AccessSettings(search_rate=THREE, address_search_rate=THREE))
    searches = [
        ("GET", "/v1/search?q=a", None),
        ("POST", "/v1/search", '{"q": "a"}'),
        ("GET", "/v1/search/duplicates?title=a", None),
    ]
    for token in site.token("ann"), site.token("bob"), None:
        assert [(await send(site.url, *each, token)).status for each in searches * 2] == [200] * 3 + [429] * 3


@only_sqlite
async def test_writes_are_limited_for_each_user_but_not_reads_nor_the_backend(start_site):
    site = await start_site(access=AccessSettings(write_rate=THREE))
    ann, backend = site.client("ann"), site.backend("ann")
    for _ in range(3):
        await ann.create_post("hers")
        await backend.create_post("for her")

    answer = await send(site.url, "POST", "/v1/posts", '{"body": "refused"}', site.token("ann", can="post"))
    error = answer.json["error"]
    assert (answer.status, error["code"]) == LIMITED
    assert 900 < int(answer.headers["Retry-After"]) == error["retry_after"] <= 1_000
    assert await refusal(ann.follow("bob")) == LIMITED
    await backend.create_post("for her")
    await site.client("bob").create_post("his")
    assert len((await ann.home()).items) == 7
    assert (await send(site.url, "POST", "/v1/search", '{"q": "hers"}', site.token("ann"))).status == 200


@only_sqlite
async def test_the_python_client_waits_as_it_is_told(start_site, caplog):
    site = await start_site(access=AccessSettings(write_rate=Rate(1, 1), connect_rate=Rate(1, 1)))
    async with Client(site.url, site.token("ann")) as ann:
        position = (await ann.home()).position
        await ann.create_post("one")
        await site.socket("ann")
        events = aiter(ann.subscribe("home", since=position))
        event, _ = await asyncio.gather(anext(events), ann.create_post("two"))
        assert [event.data["body"], (await anext(events)).data["body"]] == ["one", "two"]
        await events.aclose()
    # Each was refused once at most, since it waited long enough.
    assert caplog.text.count("limit on writes") <= 1 and caplog.text.count("limit on connects") <= 1


@only_sqlite
async def test_commands_are_limited_over_all_of_a_users_sockets(start_site):
    site = await start_site(access=AccessSettings(command_rate=Rate(4, 4_000)))
    post, one, other = (
        await site.client("bob").create_post("x"),
        await site.socket("ann"),
        await site.socket("ann"),
    )
    assert (await one.command("subscribe", channels=["user:bob", "user:cy"]))["ok"]
    assert code_of(await one.command("nonsense")) == "invalid_request"
    assert (await other.command("vote", target=post.id, value=1))["ok"]

    error = (await one.command("vote", target=post.id, value=-1))["error"]
    assert error["code"] == "rate_limited" and 900 < error["retry_after"] <= 1_000
    assert await site.client("ann").request("GET", f"/v1/votes?ids={post.id}") == {"votes": {post.id: 1}}
    await site.client("bob").create_post("the socket goes on")
    await one.take("user:bob", 1)


@only_sqlite
async def test_connects_are_limited_for_a_user_and_only_the_signed_out_count_for_an_address(start_site):
    site = await start_site(
        public=True, access=AccessSettings(connect_rate=THREE, address_connect_rate=THREE)
    )
    for user in "ann", "ann", "bob", "cy", "dee":
        await site.socket(user)
    await site.event_stream("ann", "home")
    assert (await send(site.url, "GET", "/v1/events?channel=home", token=site.token("ann"))).status == 429
    socket = await site.socket()
    assert (await socket.command("hello", token=site.token("ann")))["error"]["retry_after"] > 900
    assert await socket.closed() == 4003

    await site.socket(), await site.socket(), await site.event_stream(None, "user:bob")
    assert (await send(site.url, "GET", "/v1/events?channel=user:bob")).status == 429
    with pytest.raises(InvalidStatus) as refused:
        await site.socket()
    assert refused.value.response.status_code == 429 and refused.value.response.headers["Retry-After"]


@only_sqlite
@pytest.mark.parametrize(
    ("proxy", "statuses"), [("127.0.0.1", [202, 202, 429]), ("10.0.0.1", [202, 429, 429])]
)
async def test_a_forwarded_address_is_believed_only_from_a_proxy(start_site, proxy, statuses):
    one = Rate(1, 3_000)
    access = AccessSettings(
        trusted_proxy=(ip_network(proxy),), address_write_rate=one, address_command_rate=one
    )
    site = await start_site(public=True, access=access)
    post = await site.client("ann").create_post("x")
    path = f"/v1/posts/{post.id}/views"
    answers = [
        await send(site.url, "POST", path, "{}", headers={"X-Forwarded-For": forwarded})
        for forwarded in ("192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.1")
    ]
    assert [answer.status for answer in answers] == statuses

    async def viewers_were_told_apart():
        return (await site.client("ann").post(post.id)).counts.views == statuses.count(202)

    await until(viewers_were_told_apart)

    socket = await site.socket()
    await socket.subscribe("user:ann")
    assert code_of(await socket.command("subscribe", channel="user:bob")) == "rate_limited"


@pytest.mark.parametrize(
    ("peer", "forwarded", "network"),
    [
        ("192.0.2.9", ["192.0.2.1"], "192.0.2.9"),
        ("10.0.0.1", ["192.0.2.7, 192.0.2.1", "10.0.0.2"], "192.0.2.1"),
        ("::ffff:10.0.0.1", ["192.0.2.1:4711"], "192.0.2.1"),
        ("10.0.0.1", ["[2001:db8::1:2]:80"], "2001:db8::/64"),
        ("10.0.0.1", ["2001:DB8::3%\udcff"], "2001:db8::/64"),
        ("10.0.0.1", ["10.0.0.3, 10.0.0.2"], "10.0.0.3"),
        ("10.0.0.1", ["192.0.2.1, unknown"], "10.0.0.1"),
        ("10.0.0.1", [""], "10.0.0.1"),
    ],
)
def test_whom_a_request_is_charged_to(peer, forwarded, network):
    assert network_of(client_address(peer, forwarded, [ip_network("10.0.0.0/8")])) == network


@pytest.mark.parametrize("deployment", ["cluster"])
async def test_a_limit_holds_across_nodes_with_redis_up_and_down(start_site, redis, monkeypatch):
    monkeypatch.setattr("feedline.server.membership._RENEW_SECONDS", 0.1)
    site = await start_site(access=AccessSettings(write_rate=THREE))
    for user in "ann", "bob":
        here, there = (site.client(user, url=url) for url in site.urls)
        for _ in range(3):
            await here.create_post("x")
        assert await refusal(here.create_post("x")) == LIMITED

        limit = site.nodes[1].guard.rates._limits["write"]
        await until(lambda: limit._whole_at.get(user, 0) > rates.time.monotonic() + 2_500)  # noqa: B023
        assert await refusal(there.create_post("x")) == LIMITED
        redis.stop()


def taken(node, tries, caller=ANN, action="write"):
    for count in range(tries):
        try:
            node.spend(action, caller, "192.0.2.1")
        except RateLimited:
            return count
    return tries


@pytest.mark.parametrize("count", [1, 2, 5])
def test_more_nodes_give_a_user_no_more_in_the_long_run(count):
    now, total = 0, 0
    nodes = [Rates(AccessSettings(write_rate=Rate(100, 10)), lambda: now) for _ in range(count)]
    reports = {}
    for tick in range(3_000):
        now = tick / 10
        for number, node in enumerate(nodes):
            total += taken(node, 1_000)
            if tick % 10 == number:
                reports[number] = node.report()
                node.hear({peer: each for peer, each in reports.items() if peer != number})
    assert 3_000 <= total <= 3_100 + 100 * (count - 1)


def test_memory_and_reports_are_bounded(monkeypatch):
    monkeypatch.setattr(rates, "_MAX_SPENDERS", 1_000)
    now = 0
    node = Rates(AccessSettings(write_rate=THREE), lambda: now)
    limit = node._limits["write"]
    for number in range(5_250):
        node.spend("write", ANN._replace(user=str(number)), None)
        assert len(limit) <= 1_000 and len(limit.unreported) <= 1_000
    [(_, spent)] = node.report()
    assert len(spent["write"]) == 100

    now = 3_000
    assert node.report() == [] and len(limit) == 0


def test_the_defaults_are_above_real_use():
    node = Rates(AccessSettings(), lambda: 0)
    for caller, action, at_once in (
        (ANN, "write", 1_000),
        (ANN, "command", 15_000),
        (SIGNED_OUT, "connect", 50_000),
    ):
        assert taken(node, at_once, caller, action) == at_once


def test_the_flags():
    given = []
    command = click.command("serve")(access_flags(lambda access: given.append(access)))
    flags = ["--write-rate", "5/2", "--command-rate", "off", "--trusted-proxy", "10.0.0.0/8,::1"]
    CliRunner().invoke(command, [])
    CliRunner().invoke(command, flags, env={"FEEDLINE_SECOND_SECRET": "second"})
    proxies = ip_network("10.0.0.0/8"), ip_network("::1")
    assert given == [
        AccessSettings(),
        AccessSettings("second", write_rate=Rate(5, 2), command_rate=None, trusted_proxy=proxies),
    ]
    for flag, bad in ("--write-rate", "0/1"), ("--write-rate", "5"), ("--trusted-proxy", "nginx"):
        assert "looks like" in CliRunner().invoke(command, [flag, bad]).output
