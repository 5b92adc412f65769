"""A mistake in --redis is told in one line, which names its cause and never the password."""

import pytest
from feedline.protocol.errors import SetupError
from feedline.server.node import open_node
from feedline.server.settings import Settings
from feedline.store.redis.url import RedisUrl

from ..support.nodes import complaint, run_feedline
from ..support.processes import free_port
from ..support.redis import Redis, Sentinels
from ..support.site import SECRET, until


def test_a_url_is_taken_apart():
    url = RedisUrl.parse("rediss+sentinel://me:p%40ss@one,[::1]:7/my%20feeds/3?sentinel_password=a+b%26")
    assert (url.mode, url.seeds, url.db) == ("sentinel", [("one", 26379), ("::1", 7)], 3)
    assert (url.username, url.password, url.service) == ("me", "p@ss", "my feeds")
    assert url.tls and url.options == {"sentinel_password": "a+b&"}


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("localhost:6379", "must begin with"),
        ("http://:hunter2@localhost", "must begin with"),
        ("redis://", "must look like"),
        ("redis://:hunter2@localhost:port", "must look like"),
        ("redis://:hunter2@localhost:70000", "must look like"),
        ("redis://:hunter2/x@localhost", "percent-encoded"),
        ("redis://me:1?hunter2=x@localhost", "percent-encoded"),
        ("redis://localhost/first", "must look like"),
        ("redis://localhost?timeout=1", "no option 'timeout'"),
        ("redis://localhost:1,localhost:2", "several hosts"),
        ("redis+sentinel://localhost", "primary's name"),
        ("redis+cluster://localhost/1", "only database 0"),
        ("redis://localhost?ssl_ca_certs=ca.pem", "rediss"),
        ("rediss://localhost?ssl_ca_certs=missing.pem", "cannot be read"),
    ],
)
def test_a_bad_url(url, cause):
    with pytest.raises(SetupError, match=cause) as caught:
        RedisUrl.parse(url)
    assert "hunter2" not in str(caught.value)


def node(folder, url):
    return open_node(Settings(data_dir=folder / "data", secret=SECRET, redis=url))


async def refusal(folder, url):
    with pytest.raises(SetupError) as caught:
        async with node(folder, url):
            pass
    assert "\n" not in str(caught.value) and "hunter2" not in str(caught.value)
    return str(caught.value)


def test_the_command_gives_one_line(tmp_path):
    with Redis(tmp_path, "--requirepass", "right") as server:
        flags = "--port", 0, "--data-dir", tmp_path / "data", "--redis", f"redis://:hunter2@{server.address}"
        line = complaint(run_feedline("serve", *flags))
    assert "password is wrong" in line and "hunter2" not in line


async def test_mistakes_with_a_standalone_server(redis, tmp_path):
    for url, cause in [
        (f"redis+cluster://{redis.address}", "not a cluster"),
        (f"redis+sentinel://{redis.address}/feeds", "not a sentinel"),
        (f"redis://:hunter2@{redis.address}", "has no password"),
        (f"{redis.url}/99", "no database of that number"),
    ]:
        assert cause in await refusal(tmp_path, url)


async def test_a_cluster_named_as_standalone(tmp_path):
    with Redis(tmp_path, "--cluster-enabled", "yes", "--cluster-port", free_port()) as server:
        assert "use redis+cluster://" in await refusal(tmp_path, server.url)


async def test_mistakes_with_sentinels_passwords_and_tls(tmp_path):
    with Sentinels(tmp_path) as servers:
        primary, sentinel = servers.primary, servers.sentinel
        for url, cause in [
            (servers.url.replace("/feeds", "/other"), "no primary named 'other'"),
            (servers.url.partition("&sentinel_password")[0], "sentinel_password="),
            (servers.url + "hunter2", "sentinel_password="),
            (servers.url.replace("@", "hunter2@"), "password is wrong"),
            (sentinel.url.replace("p%40ss%2Fword%3F", "an&other+one"), "use redis+sentinel://"),
            (f"rediss://{primary.url.partition('@')[2]}", "password is wrong or missing"),
            (primary.url.partition("?")[0], "certificate is not trusted"),
        ]:
            assert cause in await refusal(tmp_path, url)


async def test_a_user_with_only_our_keys_and_channels(tmp_path):
    rules = "feeds", "on", ">right", "~feedline:*", "&feedline:*", "+@all", "-@dangerous", "+info"
    with Redis(tmp_path, "--requirepass", "other", "--user", *rules) as server:
        async with node(tmp_path, f"redis://feeds:right@{server.address}/2") as services:
            await until(lambda: services.probe.path == "redis")


@pytest.mark.parametrize("scheme", ["redis", "rediss"])
async def test_a_node_starts_without_its_redis_and_says_so(tmp_path, caplog, scheme):
    """The server is up, but one side speaks TLS and the other does not."""
    with Redis(tmp_path, secure=scheme == "redis") as server:
        async with node(tmp_path, f"{scheme}://{server.address}") as services:
            await until(lambda: services.probe.is_fresh and caplog.messages)
    (line,) = caplog.messages
    assert "link to Redis is down" in line and server.address in line
