import aiohttp
import pytest

from ...support.nodes import complaint, run_feedline

pytestmark = pytest.mark.parametrize("deployment", ["sqlite"])

APP = "https://app.example"


async def ask(site, method, path, origin, **headers):
    async with aiohttp.request(method, site.url + path, headers={"Origin": origin, **headers}) as answer:
        return answer, "" if answer.ok else await answer.text()


async def opens_socket(site, origin):
    async with aiohttp.ClientSession() as http:
        try:
            async with http.ws_connect(f"{site.url}/v1/stream", origin=origin):
                return True
        except aiohttp.WSServerHandshakeError as error:
            assert error.status == 403
            return False


async def test_by_default_only_the_servers_own_pages_may_call(start_site):
    site = await start_site(public=True, public_url="https://Feeds.example:443/")
    for origin in site.url, "https://feeds.example":
        assert (await ask(site, "GET", "/v1/users/ann/posts", origin))[0].status == 200
        assert await opens_socket(site, origin)
    for origin in APP, "null", site.url + "1":
        for method, path in (
            ("GET", "/v1/users/ann/posts"),
            ("OPTIONS", "/v1/posts"),
            ("GET", "/v1/events?channel=user:ann"),
        ):
            answer, text = await ask(site, method, path, origin)
            assert (answer.status, answer.headers.get("Access-Control-Allow-Origin")) == (403, None)
            assert "--allow-origin" in text
        assert not await opens_socket(site, origin)


async def test_an_allowed_origin_can_read_answers_errors_and_streams(start_site):
    site = await start_site(public=True, allow_origin=(APP,))
    calls = (
        ("OPTIONS", "/v1/posts", 204),
        ("POST", "/v1/posts", 401),
        ("GET", "/v1/events?channel=user:ann", 200),
    )
    for method, path, status in calls:
        answer, _ = await ask(site, method, path, APP)
        assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (status, APP)
    assert (
        "Idempotency-Key"
        in (await ask(site, "OPTIONS", "/v1/posts", APP))[0].headers["Access-Control-Allow-Headers"]
    )
    assert (await ask(site, "GET", "/v1/users/ann/posts", APP))[0].headers["Vary"] == "Authorization, Origin"
    assert await opens_socket(site, APP)
    assert not await opens_socket(site, "https://app.example.other.example")


def test_a_flag_that_is_no_origin_is_explained(deployment, tmp_path):
    result = run_feedline("serve", "--allow-origin", "app.example", cwd=tmp_path)
    assert "https://app.example.com" in complaint(result)
