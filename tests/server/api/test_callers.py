"""Every route and every channel, against every kind of caller. A new one needs a row here."""

import asyncio
import io
import json
import re
from string import Template
from typing import get_args

import aiohttp
import pytest
from feedline.clients import FeedlineError
from feedline.protocol import names
from feedline.server.api.app import make_app
from PIL import Image

from ...support.requests import Answer
from ...support.sockets import EventStream
from .callers import CALLERS, Stage, outcomes

pytestmark = pytest.mark.parametrize("deployment", ["sqlite"])

# fmt: off
#                 public    author    member    can-read  as-author ops
#                      stranger  blocked   outsider  backend   as-outsider
READERS =        "ok   ok   ok   ok   ok   ok   ok   ok   ok   ok   ok"
OF_ITEM =        "ok   ok   ok   404  ok   404  ok   ok   ok   404  ok"
OF_USER =        "ok   ok   ok   blk  ok   ok   ok   ok   ok   ok   ok"
OF_UNUSED =      "ok   ok   ok   404  ok   ok   ok   ok   ok   ok   ok"
OF_COMMUNITY =   "ok   ok   ok   ok   ok   403  ok   ok   ok   403  ok"
OWN_READ =       "401  ok   ok   ok   ok   ok   ok   ok   ok   ok   ok"
OWN_WRITE =      "401  ok   ok   ok   ok   ok   403  ok   ok   ok   ok"
IN_COMMUNITY =   "401  ok   ok   ok   ok   403  403  ok   ok   403  ok"
ON_ITEM =        "401  ok   ok   404  ok   404  403  ok   ok   404  ok"
ITEM_AUTHOR =    "401  403  ok   404  403  404  403  ok   ok   404  403"
ITEM_FIGURES =   "401  403  ok   404  403  404  ok   ok   ok   404  403"
UPLOADER =       "401  403  ok   403  403  403  403  ok   ok   403  403"
USER_READ =      "401  403  ok   403  403  403  ok   ok   ok   ok   403"
USER_WRITE =     "401  403  ok   403  403  403  403  ok   ok   ok   403"
BACKEND =        "401  403  403  403  403  403  403  ok   ok   ok   403"
BACKEND_OR_OPS = "401  403  403  403  403  403  403  ok   ok   ok   ok"
OPS =            "401  403  403  403  403  403  403  403  403  403  ok"
# fmt: on
NO_TOKEN = "ok"

TEXT = {"body": "third"}
# Each row is a request, its rule and any body. They are made in this order.
ROUTES = [
    ("POST /v1/posts", IN_COMMUNITY, TEXT | {"community": "$community"}),
    ("GET /v1/posts/$post", OF_ITEM),
    ("PATCH /v1/posts/$post", ITEM_AUTHOR, TEXT),
    ("DELETE /v1/posts/$post", ITEM_AUTHOR),
    ("PUT /v1/posts/$post/status", BACKEND, {"status": "live"}),
    ("GET /v1/posts/$post/revisions", OF_ITEM),
    ("POST /v1/posts/$post/rollback", ITEM_AUTHOR, {"revision": 1}),
    ("POST /v1/posts/$post/views", OF_ITEM, {}),
    ("GET /v1/posts/$post/views", ITEM_FIGURES),
    ("PUT /v1/posts/$post/accepted", ITEM_AUTHOR, {"comment_id": "$comment"}),
    ("DELETE /v1/posts/$post/accepted", ITEM_AUTHOR),
    ("POST /v1/posts/$post/comments", ON_ITEM, TEXT),
    ("GET /v1/posts/$post/comments", OF_ITEM),
    ("GET /v1/comments/$comment", OF_ITEM),
    ("PATCH /v1/comments/$comment", ITEM_AUTHOR, TEXT),
    ("DELETE /v1/comments/$comment", ITEM_AUTHOR),
    ("PUT /v1/comments/$comment/status", BACKEND, {"status": "live"}),
    ("GET /v1/comments/$comment/revisions", OF_ITEM),
    ("POST /v1/comments/$comment/rollback", ITEM_AUTHOR, {"revision": 1}),
    ("GET /v1/held/posts", OWN_READ),
    ("GET /v1/held/comments", OWN_READ),
    ("PUT /v1/votes/$post", ON_ITEM, {"value": 1}),
    ("PUT /v1/votes/$comment", ON_ITEM, {"value": 1}),
    ("GET /v1/votes?ids=$post", OWN_READ),
    ("GET /v1/home", OWN_READ),
    ("GET /v1/tags/red/posts", READERS),
    ("GET /v1/search?q=first", READERS),
    ("POST /v1/search", READERS, {"q": "first"}),
    ("GET /v1/search/duplicates?title=first", READERS),
    ("POST /v1/media", OWN_WRITE),
    ("DELETE /v1/media/$image", UPLOADER),
    ("GET /v1/communities", READERS),
    ("GET /v1/communities/$community", READERS),
    ("PUT /v1/communities/$community", BACKEND, {"title": "Ours"}),
    ("GET /v1/communities/$community/posts", OF_COMMUNITY),
    ("GET /v1/communities/$community/comments", OF_COMMUNITY),
    ("GET /v1/communities/$community/members", BACKEND),
    ("PUT /v1/communities/$community/members/zed", BACKEND),
    ("DELETE /v1/communities/$community/members/zed", BACKEND),
    ("GET /v1/users/ann", OF_USER),
    ("PUT /v1/users/ann", USER_WRITE, {"name": "Ann"}),
    ("GET /v1/users/ann/posts", OF_USER),
    ("GET /v1/users/ann/followers", OF_USER),
    ("GET /v1/users/ann/following", OF_USER),
    ("GET /v1/users/ann/reputation", USER_READ),
    ("GET /v1/rings", BACKEND_OR_OPS),
    ("PUT /v1/follows/user/zed", OWN_WRITE, {}),
    ("GET /v1/follows/user/zed", OWN_READ),
    ("DELETE /v1/follows/user/zed", OWN_WRITE),
    ("GET /v1/follows/community", OWN_READ),
    ("GET /v1/follows/tag", OWN_READ),
    ("PUT /v1/blocks/zed", OWN_WRITE),
    ("GET /v1/blocks", OWN_READ),
    ("DELETE /v1/blocks/zed", OWN_WRITE),
    ("PUT /v1/mutes/zed", OWN_WRITE),
    ("GET /v1/mutes", OWN_READ),
    ("DELETE /v1/mutes/zed", OWN_WRITE),
    ("GET /v1/notifications", OWN_READ),
    ("GET /v1/notifications/unread", OWN_READ),
    ("PUT /v1/notifications/read", OWN_READ, {}),
    ("POST /v1/channels/app:news/events", BACKEND, {}),
    ("DELETE /v1/users/zed/votes", BACKEND),
    ("DELETE /v1/users/zed/tokens", BACKEND),
    ("PUT /v1/users/zed/suspension", BACKEND),
    ("GET /v1/users/zed/suspension", BACKEND),
    ("DELETE /v1/users/zed/suspension", BACKEND),
    ("DELETE /v1/users/zed", BACKEND),
    ("GET /", NO_TOKEN),
    ("GET /ops", NO_TOKEN),
    ("GET /js/index.js", NO_TOKEN),
    ("GET /openapi.json", NO_TOKEN),
    ("GET /healthz", NO_TOKEN),
    ("GET /healthz/delivery", NO_TOKEN),
    ("GET /readyz", NO_TOKEN),
    ("GET /metrics", OPS),
    ("GET /v1/media/$image", OF_UNUSED),
    ("GET /v1/ops/stats", OPS),
    ("GET /v1/ops/history", OPS),
    ("GET /v1/ops/survey", OPS),
    ("GET /v1/ops/users/zed/connections", OPS),
    ("DELETE /v1/ops/users/zed/connections", OPS),
    ("PUT /v1/ops/celebrity-threshold", OPS, {"followers": 5}),
    ("DELETE /v1/ops/nodes/$node/drain", OPS),
    ("PUT /v1/ops/nodes/$node/drain", OPS),
]
# Each is tried on both of these.
STREAMS = {("GET", "/v1/stream"), ("GET", "/v1/events")}
CHANNELS = {
    "home": OWN_READ,
    "notifications": OWN_READ,
    "user:ann": OF_USER,
    "tag:red": READERS,
    "community:$community": OF_COMMUNITY,
    "comments:$community": OF_COMMUNITY,
    "thread:$post": OF_ITEM,
    "counts:$post": OF_ITEM,
    "watchers:thread:$post": OF_ITEM,
    "app:news": BACKEND,
    "watchers:app:news": BACKEND,
    "all": BACKEND,
    "ops": OPS,
}
# A public image needs no token, and /metrics has no use for `?as=`.
EXCEPTIONS = {
    "GET /v1/media/$image": {"signed-out": "ok"},
    "GET /metrics": {"as-suspended": "ok"},
}
USED_UP = "DELETE /v1/posts/$post", "DELETE /v1/comments/$comment", "DELETE /v1/media/$image"


def image_form():
    Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "PNG")
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'
    return head + file.getvalue() + b"\r\n--edge--\r\n", {
        "Content-Type": "multipart/form-data; boundary=edge"
    }


def routes_of(site):
    """Of the app's many files, one stands for all. Where two paths fit a request, the plainer comes first."""
    found = {(each.method, each.resource.canonical) for each in make_app(site.nodes[0]).router.routes()}
    files = {each for each in found if each[1].startswith(("/js/", "/web/")) and each[1] != "/js/index.js"}
    return sorted(found - files, key=lambda each: each[1].count("{"))


def route_for(request, routes):
    method, path = request.partition("?")[0].split()
    fitting = (each for each in routes if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each[1]), path))
    return next(each for each in fitting if each[0] == method)


async def test_every_route_and_kind_of_channel_has_a_row(site):
    routes = routes_of(site)
    tried = {route_for(request, routes) for request, *_ in ROUTES}
    heads = {("HEAD", path) for method, path in tried if method == "GET"}
    assert tried | heads | STREAMS == set(routes)

    channels = list(map(names.Channel.parse, CHANNELS))
    assert {each.kind for each in channels} == set(get_args(names.Kind))
    assert {each.subject.kind for each in channels if each.kind == "watchers"} == set(names.WATCHED)


def check_described(answer, operation, schemas):
    described = operation["responses"][str(answer.status)]
    assert ("content" in described) == bool(answer.content), operation["operationId"]
    if answer.content:
        name = described["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        assert set(answer.json) == set(schemas[name]["properties"]), operation["operationId"]


@pytest.mark.parametrize("public", [False, True], ids=["closed", "public"])
async def test_every_route_gives_each_caller_their_due_and_answers_as_described(start_site, stack, public):
    site = await start_site(public=public)
    stage, routes = await Stage.set(site), routes_of(site)
    http = await stack.enter_async_context(aiohttp.ClientSession(site.url))

    async def send(method, target, token=None, content=None, headers=()):
        headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
        async with http.request(method, target, data=content, headers=headers) as response:
            return Answer(response.status, response.headers, await response.read())

    description = (await send("GET", "/openapi.json")).json

    async def outcome(name, request, body=None):
        caller, token = CALLERS[name], stage.tokens[name]
        things = (
            await stage.new_things(caller.community) if request in USED_UP else stage.things[caller.community]
        )
        method, target = Template(request).substitute(things).split()
        if caller.acting_as:
            target += f"{'&' if '?' in target else '?'}as={caller.acting_as}"
        content = None if body is None else Template(json.dumps(body)).substitute(things)
        content, headers = image_form() if request == "POST /v1/media" else (content, {})

        answer = await send(method, target, token, content, headers)
        if token and method == "GET" and answer.headers["Content-Type"].startswith("application/json"):
            assert answer.headers["Cache-Control"] in ("no-store", "private, no-cache"), request
        if method == "GET":
            assert (await send("HEAD", target, token)).status == answer.status, request
        if answer.status >= 400:
            return answer.json["error"]["code"]
        if operation := description["paths"].get(route_for(request, routes)[1], {}).get(method.lower()):
            check_described(answer, operation, description["components"]["schemas"])
        return "ok"

    wrong = []
    for request, rule, *body in ROUTES:
        due = {
            name: EXCEPTIONS.get(request, {}).get(name, code) for name, code in outcomes(rule, public).items()
        }
        got = dict(
            zip(due, await asyncio.gather(*(outcome(name, request, *body) for name in due)), strict=True)
        )
        wrong += [
            f"{request} by {name}: {got[name]}, not {due[name]}" for name in due if got[name] != due[name]
        ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("public", [False, True], ids=["closed", "public"])
async def test_every_channel_and_command_gives_each_caller_their_due(start_site, public):
    site = await start_site(public=public)
    stage = await Stage.set(site)

    def acting(name):
        return {"as": CALLERS[name].acting_as} if CALLERS[name].acting_as else {}

    async def by_socket(name, op, **fields):
        socket, token = await site.socket(), stage.tokens[name]
        reply = await socket.command("hello", token=token, **acting(name)) if token else {"ok": True}
        reply = await socket.command(op, **fields) if reply["ok"] else reply
        await socket.drop()
        return "ok" if reply["ok"] else reply["error"]["code"]

    async def by_event_stream(name, channel):
        try:
            await (await EventStream.open(site.url, stage.tokens[name], channel, **acting(name))).drop()
        except FeedlineError as error:
            return error.code
        return "ok"

    for pattern, rule in CHANNELS.items():
        for name, due in outcomes(rule, public).items():
            channel = Template(pattern).substitute(stage.things[CALLERS[name].community])
            got = await by_socket(name, "subscribe", channel=channel), await by_event_stream(name, channel)
            assert got == (due, due), f"{pattern} by {name}"
    for name, due in outcomes(ON_ITEM, public).items():
        post = stage.things[CALLERS[name].community]["post"]
        assert await by_socket(name, "vote", target=post, value=1) == due, f"a vote by {name}"
