"""Each case is (what is sent, the status, a word of the cause)."""

import gzip
import json
import zlib

from feedline.protocol import limits
from feedline.server.api.app import ROUTES
from feedline.store.tables import events
from sqlalchemy import select

from ...support.requests import send

BODY_ROUTES = [route for route in ROUTES if "body" in route.types]


def logged(connection):
    """A probe may come at any time."""
    return [sources for sources in connection.scalars(select(events.c.sources)) if b'"probe"' not in sources]


def target(route, value="ext:x"):
    return route.path.format(**dict.fromkeys(route.path_names, value) | {"kind": "user"})


async def check(site, cases):
    """Every case is refused in the error shape, and nothing is logged."""
    backend = site.backend()
    before = await site.nodes[0].database.read(logged)
    wrong = []
    for (method, path, body, headers), status, cause in cases:
        answer = await send(site.url, method, path, body, backend.token, headers)
        is_json = answer.headers.get_content_type() == "application/json"
        error = answer.json.get("error", {}) if is_json else {}
        if (answer.status, set(error)) != (status, {"code", "message"}) or cause not in error["message"]:
            wrong.append(
                f"{method} {path[:50]} {body!r:.50} {headers!r:.50}: {answer.status} {answer.content[:150]}"
            )
    assert not wrong, "\n".join(wrong)
    assert await site.nodes[0].database.read(logged) == before


async def test_bodies_that_are_not_json_or_too_large(site):
    bodies = [
        (b'{"', {}, 400, "truncated"),
        (b"{'a': 1}", {}, 400, "malformed"),
        (b"{} {}", {}, 400, "trailing"),
        (b'{"\xff": 1}', {}, 400, "UTF-8"),
        (b'{"\\ud800 abcdef": 1}', {}, 400, "surrogate"),
        (b" " * limits.REQUEST_BYTES + b"{}", {}, 413, str(limits.REQUEST_BYTES)),
        (gzip.compress(b" " * 20_000_000), {"Content-Encoding": "gzip"}, 413, str(limits.REQUEST_BYTES)),
        (b"not gzip", {"Content-Encoding": "gzip"}, 400, "Content-Encoding"),
        (zlib.compress(b"{}")[:-5], {"Content-Encoding": "deflate"}, 400, "Content-Encoding"),
        (b"not brotli", {"Content-Encoding": "br"}, 400, "Content-Encoding"),
    ]
    await check(
        site,
        [
            ((route.method, target(route), body, headers), status, cause)
            for route in BODY_ROUTES
            for body, headers, status, cause in bodies
            # Where a field is required, the first `{}` is refused for lacking it.
            if cause != "trailing" or route.path == "/v1/posts"
        ],
    )


async def test_json_that_a_codec_could_not_send(site):
    values = [
        *(
            (b"[" * depth + b"]" * depth, "nest")
            for depth in (65, 300, *range(900, 1_001, 10), 1_490, 100_000)
        ),
        (b"18446744073709551616", "64 bits"),
        (b"-9223372036854775809", "64 bits"),
        (b"9" * 5_000, "range"),
        (b"1e999", "range"),
        (b"NaN", "malformed"),
        (b'"\\udc00"', "surrogate"),
    ]
    await check(
        site,
        [(("POST", "/v1/channels/app:x/events", value, {}), 400, cause) for value, cause in values]
        + [
            (("POST", "/v1/posts", b'{"body":"x","data":%b}' % value, {}), 400, cause)
            for value, cause in values
        ]
        + [(("POST", "/v1/channels/app:x/events", b"", {}), 400, "empty")],
    )


async def test_wrong_fields(site):
    post = await site.backend().create_post("kept")
    either = [
        ([], "object"),
        ({"boddy": "x"}, "boddy"),
        ({"body": 7}, "body"),
        ({"body": None}, "body"),
        ({"body": " \n"}, "needs"),
        ({"body": "", "title": " "}, "needs"),
        ({"body": "a\0"}, "NUL"),
        ({"body": "x" * (limits.BODY_CHARS + 1)}, "body"),
        ({"title": "x" * (limits.TITLE_CHARS + 1)}, "title"),
        ({"url": "javascript:alert(1)"}, "http(s) URL"),
        ({"url": "https://example.com/\n"}, "http(s) URL"),
        ({"tags": "x"}, "tags"),
        ({"tags": [""]}, "tags"),
        ({"tags": list(map(str, range(limits.TAGS + 1)))}, "tags"),
        ({"media": [{}]}, "url"),
        ({"media": [{"url": "/a", "width": 10**30}]}, "width"),
    ]
    new = [
        ({"kind": "poem"}, "kind"),
        ({"foreign_id": ""}, "foreign_id"),
        ({"created_at": "yesterday"}, "created_at"),
        ({"created_at": "2020-01-01T00:00:00"}, "timezone"),
        ({"created_at": "0001-01-01T00:00:00+23:59"}, "created_at"),
        ({"created_at": "9999-12-31T23:59:59-23:59"}, "created_at"),
    ]
    cases = [
        *(("POST", "/v1/posts", *case) for case in either),
        *(("PATCH", f"/v1/posts/{post.id}", *case) for case in either),
        *(("POST", "/v1/posts", {"body": "x"} | fields, cause) for fields, cause in new),
        ("PUT", "/v1/users/ann", {"name": "\0"}, "NUL"),
        ("PUT", "/v1/users/ann", {"avatar": "data:text/html,x"}, "URL"),
        ("PUT", "/v1/users/ann", {"followers": 5}, "followers"),
        ("PUT", "/v1/follows/user/ann", {"notify": "often"}, "notify"),
    ]
    await check(site, [((m, path, json.dumps(body), {}), 400, cause) for m, path, body, cause in cases])


async def test_wrong_paths_and_queries(site):
    await site.backend().request("PUT", "/v1/communities/ext:x", {})
    await site.backend().create_post("kept", foreign_id="x")
    parts = [("a%00", "NUL"), ("%ff", "UTF-8"), ("%ED%A0%80", "UTF-8"), ("50%", "%25")]
    queries = [
        ("limit=0", "limit"),
        ("limit=501", "limit"),
        ("limit=", "limit"),
        ("limit=ten", "limit"),
        ("limit=" + "9" * 5_000, "limit"),
        ("after=forged", "cursor"),
        ("after=%00%F0%9F%98%80", "cursor"),
        ("after=%ff", "UTF-8"),
        ("as=", "as"),
        ("as=%00", "NUL"),
        ("as=%ff", "UTF-8"),
        ("as=ann&as=bob", "once"),
        ("limit=1&limit=2", "once"),
    ]
    lists = [route for route in ROUTES if hasattr(route.types.get("query"), "limit")]
    unknown_ids = ["1", "007", "-1", "9" * 19, "9" * 255, "ext:", "ext:none", "%D9%A1", "1%0A"]
    await check(
        site,
        [
            ((route.method, target(route, part), b"{}", {}), 400, cause)
            for route in ROUTES
            if route.path_names
            for part, cause in parts
        ]
        + [
            (("GET", f"{target(route)}?q=x&title=x&{query}", None, {}), 400, cause)
            for route in lists
            for query, cause in queries
        ]
        + [
            (("GET", f"{target(route)}?limit=101", None, {}), 400, "limit")
            for route in lists
            if route.path != "/v1/posts/{id}/comments"
        ]
        + [
            ((method, f"/v1/{kind}s/{id}", b'{"body": "x"}', {}), 404, f"no {kind}")
            for kind in ("post", "comment")
            for method in ("GET", "PATCH", "DELETE")
            for id in unknown_ids
        ]
        + [
            (("GET", "/v1/posts/" + "9" * 5_000, None, {}), 400, "259"),
            (("GET", "/v1/posts/ext:x/comments?depth=0", None, {}), 400, "depth"),
            (("GET", "/v1/posts/ext:x/comments?depth=51", None, {}), 400, "depth"),
            (("GET", "/v1/posts/ext:x/comments?sort=hot", None, {}), 400, "sort"),
            (("GET", "/v1/communities/ext:x/posts?sort=top&period=year", None, {}), 400, "period"),
            (("GET", "/v1/follows/planet/x", None, {}), 400, "kind"),
            (("GET", "/v1/votes", None, {}), 400, "ids"),
            (("GET", "/v1/votes?ids=" + "1," * 501, None, {}), 400, "500"),
            (("GET", "/v1/users/" + "x" * 256, None, {}), 400, "255"),
            (("GET", "/v1/home?sort=best", None, {}), 400, "sort"),
            (("GET", "/v1/nothing", None, {}), 404, "no route"),
            (("PUT", "/v1/home", None, {}), 405, "GET"),
            (("GET", "/v1/events", None, {}), 400, "channel"),
            (("GET", "/v1/events?channel=nope", None, {}), 400, "not a channel"),
            (("GET", "/v1/events?channel=home&channel=all", None, {}), 400, "channel"),
            (("GET", "/v1/events?channel=home&since=1", None, {}), 400, "position"),
            (("GET", "/v1/stream", None, {}), 400, "WebSocket"),
        ],
    )


async def test_odd_headers(site):
    post = "POST", "/v1/posts", b'{"body": "x"}'
    await check(
        site,
        [
            ((*post, {"Idempotency-Key": ""}), 400, "Idempotency-Key"),
            ((*post, {"Idempotency-Key": "k" * 256}), 400, "Idempotency-Key"),
            ((*post, {"Authorization": "Basic YTpi"}), 401, "Bearer"),
            ((*post, {"Authorization": "Bearer"}), 401, "token"),
            ((*post, {"Authorization": "Bearer \xff.\xfe.\xfd"}), 401, "token"),
            (("GET", "/v1/home", None, {"Host": "\xff"}), 400, "Host"),
            (("GET", "/v1/events?channel=home", None, {"Last-Event-ID": "\xff"}), 400, "position"),
        ],
    )


async def test_malformed_http_is_refused_and_not_quoted_in_the_log(site, caplog):
    token = site.token("ann")
    for path, headers in [
        ("/v1/home", {"Authorization": f"Bearer {token * 100}"}),
        ("/v1/home", {"Authorization": f"Bearer {token}\x01"}),
        ("/v1/home", {"Content-Length": "many"}),
        ("/v1/home?after=" + "x" * limits.REQUEST_BYTES, {}),
        ("/v1/users/\xff", {}),
    ]:
        assert (await send(site.url, "GET", path, headers=headers)).status == 400
    assert token[:50] not in caplog.text


async def test_harmless_oddities_are_accepted(site):
    body = '{"body": "é"}'.encode()
    for content, headers in [
        (b"\xef\xbb\xbf" + body + b"\r\n", {}),
        (body, {"Content-Type": "application/x-www-form-urlencoded"}),
        (body, {"Idempotency-Key": "\xff"}),
        (body, {"Expect": "100-continue"}),
        (body, {"Authorization": f"bearer  {site.token('ann')}"}),
        (gzip.compress(body), {"Content-Encoding": "gzip"}),
        (zlib.compress(body), {"Content-Encoding": "deflate"}),
        (iter([body[:5], body[5:]]), {}),
    ]:
        answer = await send(site.url, "POST", "/v1/posts", content, site.token("ann"), headers)
        assert (answer.status, answer.json["body"]) == (201, "é"), headers
